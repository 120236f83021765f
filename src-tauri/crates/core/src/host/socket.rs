//! The local socket, which only the same user can reach.

use std::path::PathBuf;

pub use self::platform::{Listener, connect};
use super::Connection;
use crate::home::Home;
use crate::wire::LineReader;

fn address_file(home: &Home) -> PathBuf {
    home.data.join("host.sock")
}

fn connection(
    reader: impl tokio::io::AsyncRead + Send + Unpin + 'static,
    writer: impl tokio::io::AsyncWrite + Send + Unpin + 'static,
) -> Connection {
    Connection { lines: LineReader::new(Box::new(reader)), writer: Box::new(writer) }
}

#[cfg(unix)]
mod platform {
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::{fs, io};

    use tempfile::TempDir;
    use tokio::net::{UnixListener, UnixStream};

    use super::*;

    /// A socket's path has room for 104 bytes on macOS.
    const LONGEST_PATH: usize = 100;

    pub struct Listener {
        socket: UnixListener,
        _short_folder: Option<TempDir>,
    }

    impl Listener {
        /// The caller holds the lock, so a socket that is already there is a dead host's.
        pub fn bind(home: &Home) -> anyhow::Result<Self> {
            let mut path = address_file(home);
            let _ = fs::remove_file(&path);
            let mut short_folder = None;
            if path.as_os_str().len() > LONGEST_PATH {
                let folder = tempfile::Builder::new()
                    .permissions(fs::Permissions::from_mode(0o700))
                    .tempdir()?;
                path = short_folder.insert(folder).path().join("host.sock");
                symlink(&path, address_file(home))?;
            }
            Ok(Self { socket: UnixListener::bind(path)?, _short_folder: short_folder })
        }

        pub async fn accept(&mut self) -> io::Result<Connection> {
            if_same_user(self.socket.accept().await?.0)
        }
    }

    pub async fn connect(home: &Home) -> io::Result<Connection> {
        let path = address_file(home);
        if_same_user(UnixStream::connect(fs::read_link(&path).unwrap_or(path)).await?)
    }

    fn if_same_user(stream: UnixStream) -> io::Result<Connection> {
        if stream.peer_cred()?.uid() != rustix::process::geteuid().as_raw() {
            return Err(io::Error::new(
                io::ErrorKind::PermissionDenied,
                "the other end belongs to another user",
            ));
        }
        let (reader, writer) = stream.into_split();
        Ok(connection(reader, writer))
    }
}

/// Other users may read a pipe but not write to it, so they cannot greet the host. Its name is
/// random and kept in the data folder, so they cannot take it first.
#[cfg(windows)]
mod platform {
    use std::io;

    use tokio::net::windows::named_pipe::{ClientOptions, NamedPipeServer, ServerOptions};

    use super::*;
    use crate::files;

    pub struct Listener {
        name: String,
        next: NamedPipeServer,
    }

    impl Listener {
        pub fn bind(home: &Home) -> anyhow::Result<Self> {
            let name = format!(r"\\.\pipe\keyrack-{:032x}", rand::random::<u128>());
            let next = ServerOptions::new().first_pipe_instance(true).create(&name)?;
            files::write(&address_file(home), &name)?;
            Ok(Self { name, next })
        }

        pub async fn accept(&mut self) -> io::Result<Connection> {
            self.next.connect().await?;
            let pipe = std::mem::replace(&mut self.next, ServerOptions::new().create(&self.name)?);
            let (reader, writer) = tokio::io::split(pipe);
            Ok(connection(reader, writer))
        }
    }

    pub async fn connect(home: &Home) -> io::Result<Connection> {
        const ERROR_PIPE_BUSY: i32 = 231;
        let name = std::fs::read_to_string(address_file(home))?;
        loop {
            match ClientOptions::new().open(&name) {
                Err(error) if error.raw_os_error() == Some(ERROR_PIPE_BUSY) => {
                    tokio::time::sleep(std::time::Duration::from_millis(5)).await;
                }
                pipe => {
                    let (reader, writer) = tokio::io::split(pipe?);
                    return Ok(connection(reader, writer));
                }
            }
        }
    }
}
