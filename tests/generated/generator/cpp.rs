//! C++ that adds up a value, using the names that the manual predicts.

use crate::model::{Arguments, Definition, Field, Style, Ty};

/// Functions for the root and every instance below it. `check.rs` gives `Root`, `Sum` and the rest.
pub fn program(family: &[Definition], root: &Ty) -> String {
    let mut writer = Writer { family, instances: Vec::new(), variables: 0 };
    let start = writer.walk(root, "root");
    let (mut declarations, mut definitions, mut done) = (String::new(), String::new(), 0);
    while let Some(ty @ Ty::Named(index, arguments)) = writer.instances.get(done).cloned().as_ref()
    {
        let name = ty.word(family);
        let head = format!("FN void add_{name}(Sum& sum, const {name}& value)");
        declarations += &format!("{head};\n");
        definitions += &format!("{head} {{\n{}}}\n", writer.body(&name, *index, arguments));
        done += 1;
    }
    format!("{declarations}{definitions}FN void add_root(Sum& sum, const Root& root) {{ {start} }}")
}

struct Writer<'f> {
    family: &'f [Definition],
    instances: Vec<Ty>,
    variables: usize,
}

impl Writer<'_> {
    fn body(&mut self, name: &str, index: usize, arguments: &Option<Arguments>) -> String {
        let (family, definition) = (self.family, &self.family[index]);
        if !definition.is_enum {
            return self.fields(&definition.variants[0].fields, "value", arguments);
        }
        let mut fields = definition.variants.iter().flat_map(|variant| &variant.fields);
        let is_bare = definition.repr != Some("align(16)")
            && fields.all(|field| field.has_no_bytes(family, arguments));
        let mut text = String::new();
        for (number, variant) in definition.variants.iter().enumerate() {
            let (test, tag) = match is_bare {
                true => (format!("value == {name}::V{number}"), "value"),
                false => (format!("value.is_V{number}()"), "value.tag"),
            };
            let fields = self.fields(&variant.fields, &format!("value.as_V{number}()"), arguments);
            text += &format!("if ({test}) {{ sum.add((long long){tag});\n{fields}}}\n");
        }
        text
    }

    fn fields(&mut self, fields: &[Field], owner: &str, arguments: &Option<Arguments>) -> String {
        let mut text = String::new();
        for field in fields.iter().filter(|field| !field.has_no_bytes(self.family, arguments)) {
            let (ty, value) = (field.ty.given(arguments), format!("{owner}.{}", field.cpp));
            text += &match field.style {
                Style::Address => format!("sum.leaf<unsigned>({value});"),
                Style::Set => format!("for (auto& n : {value}) sum.leaf<unsigned short>(n);"),
                Style::Pod => format!("sum.leaf<cunest::Opaque<6, 2>>({value});"),
                Style::Len(integer, _) => {
                    let len = format!("exactly<{}>({owner}.n_{})", integer.cpp, field.cpp);
                    self.row(&ty, &value, &len)
                }
                // A kernel cannot know the length, but can tell whether there is a first element.
                Style::Pointer => {
                    let first = self.elements(&ty, &value, "1");
                    format!("sum.add({value} != nullptr); if ({value}) {{ {first} }}")
                }
                _ => self.walk(&ty, &value),
            };
            text += "\n";
        }
        text
    }

    fn row(&mut self, ty: &Ty, value: &str, len: &str) -> String {
        format!("sum.add({len}); {}", self.elements(ty, value, len))
    }

    fn elements(&mut self, ty: &Ty, value: &str, len: &str) -> String {
        match ty {
            Ty::Vec(item) | Ty::BoxedSlice(item) => self.each(item, value, len),
            _ => format!("for (Word i = 0; i < (Word){len}; i++) sum.leaf<char>({value}[i]);"),
        }
    }

    fn each(&mut self, item: &Ty, value: &str, len: &str) -> String {
        self.variables += 1;
        let i = format!("i{}", self.variables);
        let element = self.walk(item, &format!("{value}[{i}]"));
        format!("for (Word {i} = 0; {i} < (Word){len}; {i}++) {{ {element} }}")
    }

    fn walk(&mut self, ty: &Ty, value: &str) -> String {
        match ty {
            _ if ty.has_no_bytes(self.family) => String::new(),
            Ty::Leaf(leaf) => format!("sum.leaf<{}>({value});", leaf.cpp),
            Ty::String | Ty::Vec(_) | Ty::BoxedSlice(_) => {
                self.row(ty, value, &format!("{value}.size()"))
            }
            Ty::Box(item) => self.walk(item, &format!("(*{value})")),
            Ty::Option(item) => {
                let inner = self.walk(item, &format!("(*{value})"));
                format!("sum.add({value}.has_value()); if ({value}) {{ {inner} }}")
            }
            Ty::Array(item, len) => self.each(item, value, &len.unwrap().to_string()),
            Ty::Tuple(items) => (items.iter().enumerate())
                .map(|(position, item)| self.walk(item, &format!("{value}._{position}")))
                .collect(),
            Ty::Named(..) => {
                let name = ty.word(self.family);
                if !self.instances.iter().any(|known| known.word(self.family) == name) {
                    self.instances.push(ty.clone());
                }
                format!("add_{name}(sum, {value});")
            }
            Ty::Unit | Ty::Phantom | Ty::Parameter => {
                unreachable!("these have no bytes or are replaced")
            }
        }
    }
}
