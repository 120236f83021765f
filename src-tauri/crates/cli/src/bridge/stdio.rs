//! Standard input and output, used directly. Tokio's versions pass each message to another thread.

use std::io::{self, IoSlice, Read, Write};
use std::pin::Pin;
use std::task::{Context, Poll};

use tokio::io::{AsyncRead, ReadBuf};

const READ_BYTES: usize = 16 * 1024;

/// Blocks whoever polls it, so it needs a thread of its own.
pub struct BlockingStdin;

impl AsyncRead for BlockingStdin {
    fn poll_read(
        self: Pin<&mut Self>,
        _: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let room = buffer.initialize_unfilled_to(READ_BYTES.min(buffer.remaining()));
        Poll::Ready(io::stdin().read(room).map(|count| buffer.advance(count)))
    }
}

/// Ends the program if the client has gone.
pub fn print(line: &[u8]) {
    let mut stdout = io::stdout().lock();
    // One write, so that the client wakes once, and with no copy of a large line.
    let mut parts = &mut [IoSlice::new(line), IoSlice::new(b"\n")][..];
    while !parts.is_empty() {
        match stdout.write_vectored(parts) {
            Ok(count @ 1..) => IoSlice::advance_slices(&mut parts, count),
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            _ => std::process::exit(0),
        }
    }
}
