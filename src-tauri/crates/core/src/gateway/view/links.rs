//! Resource URIs that say which server they belong to.
//!
//! The tag is a fragment, so the URI keeps its scheme, a web link still opens, and a template
//! still expands.

use memchr::memmem;

use crate::wire::{Json, Object};

const LABEL: &str = "keyrack=";

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Tag(String);

impl Tag {
    pub fn of_server(name: &str) -> Self {
        let name: String = url::form_urlencoded::byte_serialize(name.as_bytes()).collect();
        Self(format!("{LABEL}{name}"))
    }

    /// The server's own URI and the tag, if there is one.
    pub fn split(uri: &str) -> Option<(&str, Self)> {
        let (own, tag) = uri.split_at(uri.rfind(LABEL)?);
        Some((own.strip_suffix(['#', ';'])?, Self(tag.into())))
    }

    pub fn on(&self, uri: &str) -> String {
        format!("{uri}{}{}", if uri.contains('#') { ';' } else { '#' }, self.0)
    }

    /// Tags the URI that `path` leads to, in every item of any list on the way.
    pub fn apply(&self, object: &mut Object, path: &[&str]) {
        let Some((key, rest)) = path.split_first() else { return };
        if let Some(tagged) = object.get(key).and_then(|value| self.applied(value, rest)) {
            object.set(key, tagged);
        }
    }

    /// Tags the links in the result of a call, a prompt or a read.
    pub fn apply_to_result(&self, result: Json) -> Json {
        const PATHS: [&[&str]; 6] = [
            &["content", "uri"],
            &["content", "resource", "uri"],
            &["contents", "uri"],
            &["messages", "content", "uri"],
            &["messages", "content", "resource", "uri"],
            &["_meta", "ui", "resourceUri"],
        ];
        let mentions = |key: &str| memmem::find(result.bytes(), key.as_bytes()).is_some();
        let has_links = mentions("\"uri\"") || mentions("\"resourceUri\"");
        let Some(mut object) = has_links.then(|| result.object()).flatten() else { return result };
        PATHS.iter().for_each(|path| self.apply(&mut object, path));
        object.to_json()
    }

    /// Gives a server its own URIs back where a model passes them as arguments.
    pub fn remove_from(&self, arguments: &Json) -> Option<Json> {
        memmem::find(arguments.bytes(), self.0.as_bytes())?;
        let [fragment, addition] = ['#', ';'].map(|mark| format!("{mark}{}\"", self.0));
        Json::parse(arguments.text().replace(&fragment, "\"").replace(&addition, "\"").into()).ok()
    }

    fn applied(&self, value: &Json, path: &[&str]) -> Option<Json> {
        if path.is_empty() {
            Some(Json::of(&self.on(&value.read::<String>()?)))
        } else if let Some(items) = value.items() {
            Some(Json::array(
                items.into_iter().map(|item| self.applied(&item, path).unwrap_or(item)),
            ))
        } else {
            let mut object = value.object()?;
            self.apply(&mut object, path);
            Some(object.to_json())
        }
    }
}
