//! What each command does. A file here answers the file of the same name in `api`.

mod accounts;
mod activity;
mod calls;
mod clients;
mod doctor;
mod general;
mod import;
mod permissions;
mod projects;
mod servers;

use crate::api::Routes;
use crate::host::Core;

pub fn routes() -> Routes<Core> {
    let mut routes = Routes::default();
    for route in [
        accounts::route,
        activity::route,
        calls::route,
        clients::route,
        doctor::route,
        general::route,
        import::route,
        permissions::route,
        projects::route,
        servers::route,
    ] {
        route(&mut routes);
    }
    routes
}
