//! Parses `#[layout(..)]` and `#[repr(..)]`.

use proc_macro2::TokenTree;
use syn::ext::IdentExt;
use syn::parse::discouraged::Speculative;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    Attribute, Error, Ident, LitInt, LitStr, Member, Meta, Path, Token, Type, WherePredicate,
};

use crate::mistakes::Mistakes;

const MAX_ALIGN: usize = 1 << 28;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    Type,
    Variant,
    Field,
}

impl Owner {
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Type => &["rename", "bound", "crate"],
            Self::Variant => &["rename"],
            Self::Field => {
                &["skip", "rename", "with", "pod", "align", "compact", "pointer", "len", "default"]
            }
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Type => "a type",
            Self::Variant => "a variant",
            Self::Field => "a field",
        }
    }
}

/// A primitive integer type.
#[derive(Clone)]
pub struct Integer {
    pub name: Ident,
    pub signed: bool,
    pub bytes: usize,
}

impl Integer {
    fn named(name: &Ident) -> Option<Self> {
        let text: String = name.to_string();
        let bytes: usize = match text.strip_prefix(['i', 'u'])? {
            "8" => 1,
            "16" => 2,
            "32" => 4,
            "64" | "size" => 8,
            "128" => 16,
            _ => return None,
        };
        Some(Self { name: name.clone(), signed: text.starts_with('i'), bytes })
    }
}

/// `len(name: type)`, with `before = field` or `after = field`.
#[derive(Clone)]
pub struct Length {
    pub name: Ident,
    pub integer: Integer,
    pub neighbour: Option<Member>,
    pub after: bool,
}

#[derive(Default)]
pub struct Attributes {
    /// Each key that was accepted, in order.
    pub keys: Vec<Ident>,
    pub rename: Option<Ident>,
    pub bound: Option<Vec<WherePredicate>>,
    pub krate: Option<Path>,
    pub with: Option<Type>,
    pub align: Option<usize>,
    pub len: Option<Length>,
}

impl Attributes {
    pub fn parse(attributes: &[Attribute], owner: Owner, mistakes: &mut Mistakes) -> Self {
        let mut parsed = Self::default();
        for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("layout")) {
            let outcome = attribute.parse_args_with(|input: ParseStream<'_>| {
                while !input.is_empty() {
                    let attempt = input.fork();
                    match parsed.parse_key(&attempt, owner) {
                        Ok(()) => input.advance_to(&attempt),
                        Err(error) => {
                            mistakes.push(error);
                            skip_key(input)?;
                        }
                    }
                    input.parse::<Option<Token![,]>>()?;
                }
                Ok(())
            });
            if outcome.is_err() {
                mistakes.add(&attribute.meta, "write this as a list, such as `#[layout(skip)]`");
            }
        }
        parsed
    }

    pub fn key(&self, name: &str) -> Option<&Ident> {
        self.keys.iter().find(|key| *key == name)
    }

    fn parse_key(&mut self, input: ParseStream<'_>, owner: Owner) -> syn::Result<()> {
        let key: Ident = Ident::parse_any(input).map_err(|_| input.error(choices(owner)))?;
        let name: String = key.to_string();
        if !owner.keys().contains(&name.as_str()) {
            return Err(Error::new(key.span(), misplaced(&name, owner)));
        }
        if self.key(&name).is_some() {
            return Err(Error::new(key.span(), format!("`{name}` is given twice; remove one")));
        }
        let usage = |example: &str| Error::new(key.span(), format!("write this as `{example}`"));
        match name.as_str() {
            "rename" => {
                let text: LitStr = value(input).ok_or_else(|| usage("rename = \"name\""))?;
                self.rename = Some(identifier(&text)?);
            }
            "bound" => {
                let text: LitStr = value(input).ok_or_else(|| usage("bound = \"T: Trait\""))?;
                let bounds = text
                    .parse_with(Punctuated::<WherePredicate, Token![,]>::parse_terminated)
                    .map_err(|_| {
                        Error::new(text.span(), "write the bounds as in a `where` clause")
                    })?;
                self.bound = Some(bounds.into_iter().collect());
            }
            "crate" => {
                self.krate = Some(value(input).ok_or_else(|| usage("crate = path::to::cunest"))?)
            }
            "with" => self.with = Some(value(input).ok_or_else(|| usage("with = AdapterType"))?),
            "align" => {
                self.align = Some(alignment(&value(input).ok_or_else(|| usage("align = 128"))?)?)
            }
            "len" => self.len = Some(length(input, &key)?),
            _ if at_end_of_key(input) || input.peek(Ident::peek_any) => {}
            _ => {
                return Err(Error::new(
                    key.span(),
                    format!("`{name}` takes no value; write it alone"),
                ));
            }
        }
        if !at_end_of_key(input) {
            return Err(input.error("put a comma before the next key"));
        }
        self.keys.push(key);
        Ok(())
    }
}

fn at_end_of_key(input: ParseStream<'_>) -> bool {
    input.is_empty() || input.peek(Token![,])
}

fn skip_key(input: ParseStream<'_>) -> syn::Result<()> {
    while !at_end_of_key(input) {
        input.parse::<TokenTree>()?;
    }
    Ok(())
}

fn value<T: Parse>(input: ParseStream<'_>) -> Option<T> {
    input.parse::<Token![=]>().ok()?;
    input.parse().ok()
}

fn choices(owner: Owner) -> String {
    format!("{} takes `{}`", owner.noun(), owner.keys().join("`, `"))
}

fn misplaced(name: &str, owner: Owner) -> String {
    let home = [Owner::Field, Owner::Type].into_iter().find(|other| other.keys().contains(&name));
    match home {
        Some(_) if name == "align" => {
            "`align` goes on a sequence field; align a type with `#[repr(align(N))]`".to_owned()
        }
        Some(home) => format!("`{name}` goes on {}, not on {}", home.noun(), owner.noun()),
        None => format!("unknown key `{name}`; {}", choices(owner)),
    }
}

/// Only identifiers are let through, so that no text can become C++ code.
fn identifier(text: &LitStr) -> syn::Result<Ident> {
    match text.parse_with(Ident::parse_any) {
        Ok(name) if name.unraw() == text.value() => Ok(name),
        _ => Err(Error::new(
            text.span(),
            "a name is letters, digits and `_`, and starts with no digit",
        )),
    }
}

fn alignment(number: &LitInt) -> syn::Result<usize> {
    match number.base10_parse::<usize>() {
        Ok(align) if align.is_power_of_two() && align <= MAX_ALIGN => Ok(align),
        _ => Err(Error::new(
            number.span(),
            format!("an alignment is a power of two from 1 to {MAX_ALIGN}"),
        )),
    }
}

/// `before` or `after`, and the field.
type Position = Option<(Ident, Member)>;

fn length(input: ParseStream<'_>, key: &Ident) -> syn::Result<Length> {
    let usage =
        || Error::new(key.span(), "write this as `len(n: i32)`, or `len(n: i32, after = field)`");
    let Ok(TokenTree::Group(group)) = input.parse() else { return Err(usage()) };
    let parts = |input: ParseStream<'_>| -> syn::Result<(Ident, Ident, Position)> {
        let name: Ident = Ident::parse_any(input)?;
        input.parse::<Token![:]>()?;
        let integer: Ident = input.parse()?;
        if input.parse::<Option<Token![,]>>()?.is_none() || input.is_empty() {
            return Ok((name, integer, None));
        }
        let side: Ident = input.parse()?;
        input.parse::<Token![=]>()?;
        Ok((name, integer, Some((side, input.parse()?))))
    };
    let (name, integer, position) =
        syn::parse::Parser::parse2(parts, group.stream()).map_err(|_| usage())?;
    let integer: Integer =
        Integer::named(&integer).filter(|integer| integer.bytes <= 8).ok_or_else(|| {
            Error::new(integer.span(), "a length is an integer of 8 to 64 bits, such as `i32`")
        })?;
    match position {
        None => Ok(Length { name, integer, neighbour: None, after: false }),
        Some((side, _)) if side != "before" && side != "after" => Err(usage()),
        Some((side, field)) => {
            Ok(Length { name, integer, neighbour: Some(field), after: side == "after" })
        }
    }
}

#[derive(Default)]
pub struct Repr {
    pub c: bool,
    pub integer: Option<Integer>,
    pub align: Option<usize>,
    pub packed: Option<Meta>,
}

impl Repr {
    /// The compiler reports a malformed `repr`, so this passes over one.
    pub fn parse(attributes: &[Attribute]) -> Self {
        let mut repr = Self::default();
        let hints = (attributes.iter().filter(|attribute| attribute.path().is_ident("repr")))
            .filter_map(|attribute| {
                attribute.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated).ok()
            });
        for hint in hints.flatten() {
            let Some(name) = hint.path().get_ident() else { continue };
            if name == "C" {
                repr.c = true;
            } else if name == "packed" {
                repr.packed = Some(hint);
            } else if name == "align" {
                let number = hint.require_list().and_then(|list| list.parse_args::<LitInt>());
                repr.align = repr.align.max(number.and_then(|number| number.base10_parse()).ok());
            } else if let Some(integer) = Integer::named(name) {
                repr.integer = Some(integer);
            }
        }
        repr
    }
}
