//! An element of a document, with what is needed to say where a mistake is.

use std::fmt::{self, Display};

use roxmltree::NodeId;

/// What is wrong with a file, and where.
#[derive(Clone, Debug)]
pub struct Error(pub String);

/// The outcome of reading.
pub type Result<T = ()> = std::result::Result<T, Error>;

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

const COMP: &str = "http://www.sbml.org/sbml/level3/version1/comp/version1";

#[derive(Clone, Copy)]
pub(crate) struct Element<'a> {
    pub(crate) node: roxmltree::Node<'a, 'a>,
    pub(crate) file: &'a str,
}

impl<'a> Element<'a> {
    pub(crate) fn name(self) -> &'a str {
        self.node.tag_name().name()
    }

    pub(crate) fn place(self) -> NodeId {
        self.node.id()
    }

    /// Whether the element is of SBML's core, of its `comp` package or of MathML, and not of another package.
    pub(crate) fn is_understood(self) -> bool {
        let (namespace, root) = (self.node.tag_name().namespace(), self.node.document().root_element());
        namespace == root.tag_name().namespace()
            || matches!(namespace, Some(COMP | "http://www.w3.org/1998/Math/MathML"))
    }

    pub(crate) fn all_children(self) -> impl Iterator<Item = Self> {
        self.node.children().filter(roxmltree::Node::is_element).map(move |node| Self { node, ..self })
    }

    /// The children that bear on the model's meaning.
    pub(crate) fn children(self) -> impl Iterator<Item = Self> {
        let is_remark = |child: Self| matches!(child.name(), "notes" | "annotation" | "annotation-xml");
        self.all_children().filter(move |&child| child.is_understood() && !is_remark(child))
    }

    pub(crate) fn child(self, name: &str) -> Option<Self> {
        self.children().find(|child| child.name() == name)
    }

    /// The items of a child such as `listOfSpecies`.
    pub(crate) fn list(self, name: &'static str) -> impl Iterator<Item = Self> {
        self.children().filter(move |child| child.name() == name).flat_map(Self::children)
    }

    pub(crate) fn parent(self) -> Option<Self> {
        self.node.parent_element().map(|node| Self { node, ..self })
    }

    /// Calls `visit` on each element inside this one, apart from mathematics and messages.
    pub(crate) fn walk(self, visit: &mut dyn FnMut(Self) -> Result) -> Result {
        self.children().try_for_each(|child| {
            visit(child)?;
            if matches!(child.name(), "math" | "message") { Ok(()) } else { child.walk(visit) }
        })
    }

    /// The expression in the element's `math`, if it has one.
    pub(crate) fn math(self) -> Option<Self> {
        self.child("math")?.children().next()
    }

    pub(crate) fn attribute(self, name: &str) -> Option<&'a str> {
        let mut all = self.node.attributes();
        all.find(|it| it.name() == name && matches!(it.namespace(), None | Some(COMP))).map(|it| it.value().trim())
    }

    pub(crate) fn require(self, name: &str) -> Result<&'a str> {
        self.attribute(name).ok_or_else(|| self.error(format_args!("`{}` needs the attribute `{name}`", self.name())))
    }

    pub(crate) fn number(self, name: &str) -> Result<Option<f64>> {
        self.attribute(name).map(|text| self.parse_number(text)).transpose()
    }

    pub(crate) fn parse_number(self, text: &str) -> Result<f64> {
        text.trim().parse().map_err(|_| self.error(format_args!("`{}` is not a number", text.trim())))
    }

    pub(crate) fn flag(self, name: &str, default: bool) -> Result<bool> {
        match self.attribute(name) {
            None => Ok(default),
            Some("true" | "1") => Ok(true),
            Some("false" | "0") => Ok(false),
            Some(other) => Err(self.error(format_args!("`{name}` must be `true` or `false`, not `{other}`"))),
        }
    }

    /// The text before the element's first child, without comments.
    pub(crate) fn text(self) -> &'a str {
        let texts = self.node.children().take_while(|node| !node.is_element()).filter(roxmltree::Node::is_text);
        texts.filter_map(|node| node.text()).map(str::trim).find(|text| !text.is_empty()).unwrap_or("")
    }

    pub(crate) fn error(self, message: impl Display) -> Error {
        let line = self.node.document().text_pos_at(self.node.range().start).row;
        Error(format!("`{}`, line {line}: {message}", self.file))
    }
}
