//! A server for the page's own files and no others, on this machine alone.

use std::fs::File;
use std::path::Path;

use tiny_http::{Header, Response, Server};

use crate::{FILES, PICTURES, Result};

pub fn serve(folder: &Path, port: u16) -> Result {
    let server = Server::http(("127.0.0.1", port)).map_err(|error| format!("cannot serve on port {port}: {error}"))?;
    println!("Open http://{}/ to see it, and press Ctrl-C to stop.", server.server_addr());
    for request in server.incoming_requests() {
        let path = request.url().split('?').next().unwrap_or_default().trim_start_matches('/');
        let is_plain = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let name = path.strip_prefix(PICTURES).and_then(|rest| rest.strip_prefix('/')?.strip_suffix(".png"));
        let picture = name.is_some_and(is_plain).then_some((path, "image/png"));
        let found = FILES.into_iter().find(|(name, _)| path.is_empty() || *name == path).or(picture).and_then(
            |(name, media)| {
                let response = Response::from_file(File::open(folder.join(name)).ok()?);
                Some(response.with_header(Header::from_bytes("Content-Type", media).ok()?).boxed())
            },
        );
        // A browser may go away at any time.
        let _ = request.respond(found.unwrap_or_else(|| Response::empty(404).boxed()));
    }
    Ok(())
}
