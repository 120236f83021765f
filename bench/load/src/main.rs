//! Both ends of the benchmark's load. Plain threads and blocking reads keep them far quicker than
//! any gateway between them. The orders come as JSON in the only argument, from `bench/load.js`.

mod calls;
mod client;
mod commands;
mod http;
mod results;
mod server;
mod timing;
mod web;

use anyhow::{Context, Result};
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
enum Orders {
    /// Be an MCP server on stdio.
    Serve(server::Server),
    /// Be an MCP server over HTTP, SSE and WebSocket, and print the port.
    Listen(web::Site),
    /// Time MCP requests, and print the timing.
    Call(calls::Load),
    /// Time command lines, and print the timing of each.
    Run(commands::Script),
}

fn main() -> Result<()> {
    let orders = std::env::args().nth(1).context("This program is run by scripts/bench")?;
    match serde_json::from_str(&orders)? {
        Orders::Serve(server) => server.serve_stdio()?,
        Orders::Listen(site) => site.listen()?,
        Orders::Call(load) => println!("{}", serde_json::to_string(&load.run()?)?),
        Orders::Run(script) => println!("{}", serde_json::to_string(&script.run()?)?),
    }
    Ok(())
}
