//! The way from the root to one value, as far as the type alone decides it.

use super::{Field, Form, Kind, Scalar, Schema, Step, TypeIndex, Variant, Wrapper};

/// A part of the way that depends on the value or on an index. Offsets count from the start of the
/// element that the way has reached, and are those of every array's first item.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Hop {
    /// Into the element of a box, or into that of a row at the next index.
    Row { offset: usize, pool: usize, form: Form },
    /// To the item of an array at the next index.
    Item { len: usize, stride: usize },
    /// On, if the enum `ty` here has this tag.
    Variant { offset: usize, ty: TypeIndex, tag: Scalar, value: i128 },
}

#[derive(Clone, Debug)]
pub(crate) struct Way {
    /// Each with the number of steps that lead to its start.
    pub hops: Vec<(Hop, usize)>,
    /// Of the value, in its element.
    pub offset: usize,
    pub ty: TypeIndex,
    /// The first pool that the value's descriptors lead to.
    pub pool: usize,
    /// How many rows the value lies inside.
    pub depth: usize,
    /// The value is a field that has one.
    pub wrapper: Option<&'static Wrapper>,
}

impl Way {
    /// The way along `steps`, where `Step::Inner` takes an index, or why there is none.
    pub fn along(schema: &'static Schema, steps: &[Step]) -> Result<Self, String> {
        let pool: usize = schema.pools[0].first_child;
        let mut way =
            Self { hops: Vec::new(), offset: 0, ty: schema.root, pool, depth: 0, wrapper: None };
        for (done, step) in steps.iter().enumerate() {
            way.refuse_adapter()?;
            if *step != Step::SOME {
                way.look_through(schema, done)?;
            }
            match (*step, &schema.types[way.ty].kind) {
                (Step::Inner, &Kind::Row { form, text: false, keyed: None, .. }) => {
                    way.enter_row(schema, form, done)
                }
                (Step::Inner, &Kind::Array { element, len }) => {
                    let stride: usize = schema.types[element].shape.size;
                    way.hops.push((Hop::Item { len, stride }, done));
                    way.ty = element;
                }
                (Step::SOME, Kind::Row { form: Form::Boxed, .. }) => {
                    way.enter_row(schema, Form::Boxed, done)
                }
                (Step::SOME, Kind::Enum { tag, variants, optional: true }) => {
                    way.enter_variant(*tag, &variants[1], done);
                    way.enter_field(&variants[1].fields, "0")?;
                }
                (Step::Field { variant: None, name }, Kind::Record { fields, .. }) => {
                    way.enter_field(fields, name)?;
                }
                (Step::Field { variant: Some(wanted), name }, Kind::Enum { tag, variants, .. }) => {
                    let variant: &Variant =
                        (variants.iter().find(|known| known.host_name == wanted))
                            .ok_or_else(|| format!("there is no variant `{wanted}`"))?;
                    way.enter_variant(*tag, variant, done);
                    way.enter_field(&variant.fields, name)?;
                }
                _ => return Err("the layout has no parts here; set or read the whole".to_owned()),
            }
        }
        Ok(way)
    }

    /// Goes on through any options and boxes, to the row that they hold.
    pub fn row_inside(mut self, schema: &'static Schema, steps: usize) -> Result<Self, String> {
        self.refuse_adapter()?;
        self.look_through(schema, steps)?;
        self.row_form(schema).ok_or("this is not laid out as a row")?;
        Ok(self)
    }

    /// The form of the descriptor, if the value is a `Vec` or its like, in Rust and in the layout.
    pub fn row_form(&self, schema: &Schema) -> Option<Form> {
        match schema.types[self.ty].kind {
            Kind::Row { form, keyed: None, .. } if form != Form::Boxed && !self.has_adapter() => {
                Some(form)
            }
            _ => None,
        }
    }

    fn has_adapter(&self) -> bool {
        self.wrapper.is_some_and(|wrapper| wrapper.is_adapter)
    }

    /// How many indices it takes.
    pub fn indices(&self) -> usize {
        self.hops.iter().filter(|(hop, _)| hop.takes_index()).count()
    }

    fn refuse_adapter(&self) -> Result<(), String> {
        match self.has_adapter() {
            true => Err("a field with an adapter can only be set or read as a whole".to_owned()),
            false => Ok(()),
        }
    }

    /// Enters boxes and options, which a place need not spell.
    fn look_through(&mut self, schema: &'static Schema, done: usize) -> Result<(), String> {
        loop {
            match &schema.types[self.ty].kind {
                Kind::Row { form: Form::Boxed, .. } => self.enter_row(schema, Form::Boxed, done),
                Kind::Enum { tag, variants, optional: true } => {
                    self.enter_variant(*tag, &variants[1], done);
                    self.enter_field(&variants[1].fields, "0")?;
                }
                _ => return Ok(()),
            }
        }
    }

    fn enter_row(&mut self, schema: &Schema, form: Form, done: usize) {
        self.hops.push((Hop::Row { offset: self.offset, pool: self.pool, form }, done));
        let pool = &schema.pools[self.pool];
        (self.offset, self.ty, self.pool) = (0, pool.element.unwrap_or(self.ty), pool.first_child);
        (self.depth, self.wrapper) = (self.depth + 1, None);
    }

    fn enter_variant(&mut self, tag: Scalar, variant: &Variant, done: usize) {
        let hop = Hop::Variant { offset: self.offset, ty: self.ty, tag, value: variant.tag };
        self.hops.push((hop, done));
    }

    fn enter_field(&mut self, fields: &'static [Field], name: &str) -> Result<(), String> {
        let field: &Field = (fields.iter().find(|field| field.is_named(name)))
            .ok_or_else(|| format!("`{name}` is skipped, so the arena does not hold it"))?;
        self.offset += field.place.offset;
        self.pool += field.place.pools_before;
        (self.ty, self.wrapper) = (field.ty, field.wrapper.as_ref());
        Ok(())
    }
}

impl Hop {
    pub fn takes_index(self) -> bool {
        !matches!(self, Self::Variant { .. } | Self::Row { form: Form::Boxed, .. })
    }
}

impl Schema {
    /// A place as `place!` would have it, with its indices filled in.
    pub(crate) fn place_text(&self, steps: &[Step], indices: &[usize]) -> String {
        self.root_name().to_string() + &Step::text_of(steps, indices)
    }
}

impl Step {
    /// The part of a place after its root.
    pub(crate) fn text_of(steps: &[Self], indices: &[usize]) -> String {
        let mut indices = indices.iter();
        let text = |&step: &Self| match step {
            Self::SOME => "?".to_owned(),
            Self::Field { variant: Some(variant), name } => format!(".{variant}.{name}"),
            Self::Field { variant: None, name } => format!(".{name}"),
            _ => format!("[{}]", indices.next().map_or_else(String::new, usize::to_string)),
        };
        steps.iter().map(text).collect()
    }
}
