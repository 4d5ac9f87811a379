//! A Tauri window with nothing in it but a colour: the benchmark's baseline for start time and memory.

use tauri::http::Response;
use tauri::{WebviewUrl, WebviewWindowBuilder};

/// The colour is the sidebar's, so that one pixel shows when either window has painted.
const PAGE: &[u8] = b"<body style='background: #f5f6f9'>";

fn main() -> anyhow::Result<()> {
    let app = tauri::Builder::default()
        .register_uri_scheme_protocol("empty", |_, _| {
            Response::builder().header("content-type", "text/html").body(PAGE).unwrap_or_default()
        })
        .build(tauri::generate_context!())?;
    let url = WebviewUrl::CustomProtocol("empty://localhost".parse()?);
    WebviewWindowBuilder::new(&app, "main", url).inner_size(1280.0, 800.0).build()?;
    app.run(|_, _| {});
    Ok(())
}
