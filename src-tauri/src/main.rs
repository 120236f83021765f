//! The desktop app: a window and a tray on the host, which it runs itself when nobody else does.

#![cfg_attr(not(debug_assertions), windows_subsystem = "windows")]

mod attachment;
mod attention;
mod browser;
mod commands;
mod graphics;
mod own_host;
mod tray;
mod window;

use anyhow::Result;
use keyrack_core::config::id::digest;
use keyrack_core::home::Home;
use keyrack_core::{files, host, process};
use tauri::{AppHandle, Manager, RunEvent};
use tauri_plugin_window_state::StateFlags;

use attachment::Attachment;
use graphics::Graphics;

/// Starts with no window, as at login.
const HIDDEN: &str = "--hidden";

fn main() -> Result<()> {
    let home = Home::from_env()?;
    let graphics = Graphics::choose(&home);
    files::create_private_folder(&home.data)?;
    if let Err(error) = host::start_logging(&home) {
        eprintln!("Keyrack keeps no log: {error:#}");
    }

    let mut context = tauri::generate_context!();
    // The identifier names the one instance, and each data folder has its own.
    if home.data != home.user.join(".keyrack") {
        let folder = digest(home.data.as_os_str().as_encoded_bytes());
        context.config_mut().identifier += &format!(".h{}", &folder[..12]);
    }

    // A restart repeats these arguments, and must bring the window back.
    let mut env = tauri::Env::default();
    env.args_os.retain(|arg| arg != HIDDEN);

    tauri::Builder::default()
        .plugin(tauri_plugin_single_instance::init(|app, args, _| {
            if wants_window(args) {
                window::show(app);
            }
        }))
        .plugin(
            tauri_plugin_window_state::Builder::new()
                .with_state_flags(StateFlags::SIZE | StateFlags::MAXIMIZED)
                .build(),
        )
        .manage(env)
        .manage(graphics)
        .manage(Attachment::new(home))
        .invoke_handler(commands::handler())
        .setup(|app| {
            // The window goes first, and the host starts while its web view is loading.
            if wants_window(std::env::args()) {
                window::open(app.handle());
            }
            add_plugins(app.handle())?;
            tauri::async_runtime::spawn(attachment::keep(app.handle().clone()));
            tauri::async_runtime::spawn(quit_on_signal(app.handle().clone()));
            Ok(())
        })
        .build(context)?
        .run(|app, event| match event {
            // The last window closed. Servers keep running until the person quits.
            RunEvent::ExitRequested { code: None, api, .. } => api.prevent_exit(),
            RunEvent::Exit => tauri::async_runtime::block_on(app.state::<Attachment>().leave()),
            #[cfg(target_os = "macos")]
            RunEvent::Reopen { .. } => window::show(app),
            _ => {}
        });
    Ok(())
}

/// The plugins that only the shell uses, so the window need not wait for them or run their scripts.
fn add_plugins(app: &AppHandle) -> tauri::Result<()> {
    app.plugin(tauri_plugin_autostart::Builder::new().arg(HIDDEN).build())?;
    app.plugin(tauri_plugin_dialog::init())?;
    app.plugin(tauri_plugin_notification::init())?;
    app.plugin(tauri_plugin_opener::Builder::new().open_js_links_on_click(false).build())?;
    app.plugin(tauri_plugin_shell::init())
}

fn wants_window(args: impl IntoIterator<Item = String>) -> bool {
    args.into_iter().all(|arg| arg != HIDDEN)
}

async fn quit_on_signal(app: AppHandle) -> Result<()> {
    process::interrupted()?.await;
    app.exit(0);
    Ok(())
}
