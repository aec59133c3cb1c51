//! What a page has around its canvas: its address, a message, and the menu of models.

use wasm_bindgen::JsValue;
use web_sys::{Document, Element};

pub(super) fn document() -> Option<Document> {
    web_sys::window()?.document()
}

/// Shows some text in place of the viewer.
pub(crate) fn report(text: &str) {
    if let Some(message) = document().and_then(|document| document.get_element_by_id("message")) {
        message.set_text_content(Some(text));
    }
}

/// The names and values in the page's address.
pub(crate) fn query() -> Vec<(String, String)> {
    let query = web_sys::window().and_then(|window| window.location().search().ok()).unwrap_or_default();
    form_urlencoded::parse(query.trim_start_matches('?').as_bytes()).into_owned().collect()
}

fn link<'a>(query: impl IntoIterator<Item = (&'a str, &'a str)>) -> String {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
    // These need no escape in a value, and are easier to read without.
    format!("?{}", query.replace("%3D", "=").replace("%40", "@"))
}

/// Changes the address without loading the page again.
pub(super) fn set_query<'a>(query: impl IntoIterator<Item = (&'a str, &'a str)>) {
    if let Some(history) = web_sys::window().and_then(|window| window.history().ok()) {
        // A page in a sandbox may not change its address.
        let _ = history.replace_state_with_url(&JsValue::NULL, "", Some(&link(query)));
    }
}

/// Names the `current` model, and fills the menu with a link for each name and description.
pub(crate) fn offer<'a>(current: &str, models: impl Iterator<Item = (&'a str, String)>) -> Option<()> {
    let document = document()?;
    let add = |parent: &Element, tag: &str, text: &str| {
        let element = document.create_element(tag).ok()?;
        element.set_text_content(Some(text));
        parent.append_child(&element).ok().map(|_| element)
    };
    document.get_element_by_id("name")?.set_text_content(Some(current));
    let menu = document.get_element_by_id("models")?;
    for (name, description) in models {
        let card = add(&menu, "a", "")?;
        card.set_attribute("href", &link([("model", name)])).ok()?;
        let file = String::from_iter(form_urlencoded::byte_serialize(name.as_bytes())).replace('+', "%20");
        let picture = add(&card, "img", "")?;
        for (key, value) in [("alt", ""), ("loading", "lazy"), ("src", &format!("pictures/{file}.png"))] {
            picture.set_attribute(key, value).ok()?;
        }
        add(&card, "strong", name)?;
        add(&card, "span", &description)?;
    }
    Some(())
}
