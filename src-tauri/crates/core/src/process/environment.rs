//! Which variables a child process gets. `docs/connections.md` lists them for people.

use std::env;
use std::path::Path;

use super::Variables;

/// What any program needs to run in the person's session. A final `*` matches any ending.
const SESSION: &str = "HOME USER LOGNAME SHELL PATH TERM TZ LANG LANGUAGE LC_* TMPDIR TEMP TMP \
    DISPLAY WAYLAND_DISPLAY XAUTHORITY DBUS_SESSION_BUS_ADDRESS XDG_* SSH_AUTH_SOCK BROWSER ZDOTDIR \
    __CF_USER_TEXT_ENCODING \
    ALLUSERSPROFILE APPDATA COMMONPROGRAMFILES* COMPUTERNAME COMSPEC HOMEDRIVE HOMEPATH \
    LOCALAPPDATA NUMBER_OF_PROCESSORS OS PATHEXT PROCESSOR_ARCHITECTURE PROGRAMDATA PROGRAMFILES* \
    PROGRAMW6432 PSMODULEPATH SYSTEMDRIVE SYSTEMROOT USERDOMAIN USERNAME USERPROFILE WINDIR";

const NETWORK: &str = "HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY \
    SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE";

/// Where the launchers on the PATH keep their runtimes.
const RUNTIMES: &str = "NVM_DIR FNM_DIR VOLTA_HOME PNPM_HOME BUN_INSTALL ASDF_DIR ASDF_DATA_DIR \
    MISE_DATA_DIR PYENV_ROOT CARGO_HOME RUSTUP_HOME GOPATH GOROOT JAVA_HOME DOTNET_ROOT \
    DOCKER_HOST DOCKER_CONTEXT";

/// Set by an AppImage's launcher, with values that do not point into the image.
const APPIMAGE: &str = "APPDIR APPIMAGE APPIMAGE_* ARGV0 OWD GDK_BACKEND GTK_THEME";

/// This process's variables, less those that an AppImage added.
pub fn own_variables() -> Variables {
    let text = env::vars_os()
        .filter_map(|(name, value)| Some((key(name.to_str()?), value.into_string().ok()?)));
    without_appimage(text.collect())
}

pub(super) fn for_host(variables: &Variables) -> Variables {
    only(variables, &[SESSION])
}

pub(super) fn for_server(variables: &Variables) -> Variables {
    only(variables, &[SESSION, NETWORK, RUNTIMES])
}

/// For `ps` and `sleep`, whatever this process's own PATH lacks.
#[cfg(unix)]
pub(super) fn system_path() -> Variables {
    let own = env::var("PATH").unwrap_or_default();
    Variables::from([("PATH".into(), format!("/usr/bin:/bin:{own}"))])
}

/// Windows ignores the case of a name, so there `Path` must replace `PATH`.
pub(super) fn key(name: &str) -> String {
    if cfg!(windows) { name.to_ascii_uppercase() } else { name.into() }
}

fn only(variables: &Variables, lists: &[&str]) -> Variables {
    let mut kept = variables.clone();
    kept.retain(|name, _| lists.iter().any(|list| is_listed(name, list)));
    kept
}

fn is_listed(name: &str, list: &str) -> bool {
    let name = name.to_ascii_uppercase();
    list.split_whitespace().any(|listed| match listed.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == listed,
    })
}

fn without_appimage(mut variables: Variables) -> Variables {
    let image = variables.get("APPDIR").filter(|image| Path::new(image).parent().is_some());
    let Some(image) = image.cloned() else { return variables };
    let is_bundled = |part: &str| Path::new(part).starts_with(&image);
    variables.retain(|name, value| {
        if value.split(':').any(is_bundled) {
            let own = value.split(':').filter(|part| !part.is_empty() && !is_bundled(part));
            *value = own.collect::<Vec<_>>().join(":");
            return !value.is_empty();
        }
        !is_listed(name, APPIMAGE)
    });
    variables
}

#[cfg(test)]
mod tests {
    use super::*;

    fn variables(pairs: &[(&str, &str)]) -> Variables {
        pairs.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect()
    }

    #[test]
    fn an_appimage_s_entries_go_and_the_person_s_stay() {
        let inside = variables(&[
            ("APPDIR", "/tmp/.mount_k"),
            ("APPIMAGE", "/opt/Keyrack.AppImage"),
            ("PYTHONHOME", "/tmp/.mount_k/usr/"),
            ("LD_LIBRARY_PATH", "/tmp/.mount_k/usr/lib:"),
            ("PATH", "/tmp/.mount_k/usr/bin:/tmp/.mount_keep:/usr/bin"),
            ("HTTP_PROXY", "http://proxy.example.com:8080"),
        ]);
        let outside = variables(&[
            ("PATH", "/tmp/.mount_keep:/usr/bin"),
            ("HTTP_PROXY", "http://proxy.example.com:8080"),
        ]);
        assert_eq!(without_appimage(inside), outside);
    }

    #[test]
    fn the_base_is_matched_in_any_letter_case() {
        let kept = [("SystemRoot", "a"), ("ProgramFiles(x86)", "b"), ("https_proxy", "c")];
        let all = variables(&[&kept[..], &[("GITHUB_TOKEN", "d"), ("KEYRACK_HOME", "e")]].concat());
        assert_eq!(for_server(&all), variables(&kept));
    }
}
