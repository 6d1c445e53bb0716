//! Measuring, writing and reading: a call for each field.

use proc_macro2::TokenStream;
use quote::quote;

use super::context::Context;
use super::member::{Arm, Layout, Member, match_stored};

/// A type with more fields than this gives up some speed, so that it compiles in linear time.
const MOST_INLINED: usize = 24;

fn is_wide(context: &Context<'_>) -> bool {
    context
        .arms
        .last()
        .is_some_and(|last| last.first_place + last.device_fields.len() > MOST_INLINED)
}

pub fn items(context: &Context<'_>) -> TokenStream {
    let (private, krate) = (&context.private, &context.model.krate);
    let (is_wide, apart): (bool, TokenStream) = (is_wide(context), quote!(#private::apart));
    let nothing = |_: &Arm<'_>| TokenStream::new();
    let measure: TokenStream = each_field(context, nothing, |value, Layout { of, place, .. }| {
        let of: &TokenStream = if is_wide { &apart } else { of };
        quote!(#of::layout_measure(#value, __pool + #place.pools_before, __measure);)
    });
    let prefetch: TokenStream = each_field(
        context,
        nothing,
        |value, Layout { of, .. }| quote!(#of::layout_prefetch(#value, __reach);),
    );
    let put_tag = |arm: &Arm<'_>| -> TokenStream {
        let index: usize = arm.index;
        match context.model.is_enum {
            true => {
                quote!(__cursor.put_tag(&<Self as #private::Composite>::COMPOSITION, #index);)
            }
            false => quote!(),
        }
    };
    let write: TokenStream =
        each_field(context, put_tag, |value, Layout { of, place, .. }| match is_wide {
            true => quote!(#apart::layout_write(#value, &__cursor, #place, __writer);),
            false => quote!(#of::layout_write(#value, __cursor.field(#place), __writer);),
        });
    let construct = if is_wide { construct_by_table } else { construct };
    let read: TokenStream =
        match_stored(private, context.arms.iter().map(|arm| construct(context, arm)).collect());
    let inline_write: TokenStream =
        if is_wide { quote!(#[inline]) } else { quote!(#[inline(always)]) };
    // Rows that are so many are not fetched ahead.
    let prefetch: Option<TokenStream> = (!is_wide).then_some(prefetch);
    let rereads = context.arms.iter().map(|arm| reread(context, arm));
    let replace: Option<TokenStream> = (context.arms.len() > 1)
        .then(|| quote!(_ => *self = <Self as #krate::DeviceLayout>::layout_read(__at)?,));
    quote! {
        #[inline]
        fn layout_measure<'__value>(
            &'__value self,
            __pool: ::core::primitive::usize,
            __measure: &mut #private::Measure<'__value>,
        ) {
            #measure
        }

        #[inline]
        fn layout_prefetch(&self, __reach: #private::Reach) {
            #prefetch
        }

        #inline_write
        fn layout_write(&self, __cursor: #private::WriteCursor<'_>, __writer: &mut #private::Writer<'_>) {
            __cursor.composite::<Self>(#[inline(always)] move |__cursor| #write);
        }

        #[inline]
        fn layout_read(__at: #private::ReadCursor<'_>) -> #private::Fallible<Self> {
            ::core::result::Result::Ok(#read)
        }

        #[inline]
        fn layout_read_into(&mut self, __at: #private::ReadCursor<'_>) -> #private::Fallible<()> {
            match self {
                #(#rereads)*
                #replace
            }
            ::core::result::Result::Ok(())
        }
    }
}

/// A `match` on `self` that runs `first`, and then `statement` for each field.
fn each_field(
    context: &Context<'_>,
    first: impl Fn(&Arm<'_>) -> TokenStream,
    statement: impl Fn(TokenStream, &Layout) -> TokenStream,
) -> TokenStream {
    let arms = context.arms.iter().map(|arm| {
        let (pattern, first) = (arm.pattern(quote!(Self)), first(arm));
        let statements = (arm.laid_out()).map(|(Member { binding, .. }, layout)| {
            statement(layout.convert("wrap_ref", quote!(#binding)), layout)
        });
        quote!(#pattern => { #first #(#statements)* })
    });
    quote!(match self { #(#arms)* })
}

fn host_only_value(context: &Context<'_>, member: &Member<'_>) -> TokenStream {
    let (private, ty) = (&context.private, member.checks.pass(&member.field.ty));
    match member.field.broken {
        true => quote!(#private::value_after_an_error()),
        false => quote!(<#ty as #private::field_check::SkippedField>::on_the_way_back()),
    }
}

fn construct(context: &Context<'_>, arm: &Arm<'_>) -> TokenStream {
    let fields = arm.members.iter().map(|member| {
        let value: TokenStream = match &member.layout {
            Some(layout @ Layout { of, place, .. }) => {
                layout.convert("peel", quote!(#of::layout_read(__at.field(#place))?))
            }
            None => host_only_value(context, member),
        };
        let name: &syn::Member = &member.field.member;
        quote!(#name: #value)
    });
    let suffix: &TokenStream = &arm.suffix;
    quote!(Self #suffix { #(#fields),* })
}

/// A call that reads the arm's fields, each of which `pointer` gives, with readers from `constructor`.
fn read_fields(
    context: &Context<'_>,
    arm: &Arm<'_>,
    constructor: TokenStream,
    pointer: impl Fn(&Member<'_>, &Layout) -> TokenStream,
) -> TokenStream {
    let private: &TokenStream = &context.private;
    let readers = (arm.laid_out())
        .map(|(_, Layout { ty, place, .. })| quote!(#private::apart::FieldReader::#constructor::<#ty>(#place)));
    let pointers = arm.laid_out().map(|(member, layout)| pointer(member, layout));
    // The `unsafe` block is sound because each pointer is to its own field, which a wrapper lays out alike.
    quote!(unsafe { #private::apart::read_fields(__at, const { &[#(#readers),*] }, &[#(#pointers as *mut ()),*]) }?;)
}

/// Like [`construct`], with one way out and nothing to drop on it but the skipped fields.
fn construct_by_table(context: &Context<'_>, arm: &Arm<'_>) -> TokenStream {
    let rooms = arm.members.iter().map(|member @ Member { binding, .. }| match &member.layout {
        Some(Layout { ty, .. }) => {
            quote!(let mut #binding = ::core::mem::MaybeUninit::<#ty>::uninit();)
        }
        None => {
            let value: TokenStream = host_only_value(context, member);
            quote!(let #binding = #value;)
        }
    });
    let read: TokenStream = read_fields(
        context,
        arm,
        quote!(new),
        |Member { binding, .. }, _| quote!(&raw mut #binding),
    );
    let fields = arm.members.iter().map(|Member { field, binding, layout, .. }| {
        let name: &syn::Member = &field.member;
        // The `unsafe` block is sound because the read has succeeded.
        let value =
            |layout: &Layout| layout.convert("peel", quote!(unsafe { #binding.assume_init() }));
        let value: TokenStream = layout.as_ref().map_or_else(|| quote!(#binding), value);
        quote!(#name: #value)
    });
    let suffix: &TokenStream = &arm.suffix;
    quote!({ #(#rooms)* #read Self #suffix { #(#fields),* } })
}

/// The arm that reads into a value whose variant is already the stored one.
fn reread(context: &Context<'_>, arm: &Arm<'_>) -> TokenStream {
    let (private, suffix, index) = (&context.private, &arm.suffix, arm.index);
    let names = arm.members.iter().map(|member| &member.field.member);
    let bindings = arm.members.iter().map(|member| &member.binding);
    let guard: Option<TokenStream> = (context.arms.len() > 1)
        .then(|| quote!(if __at.variant(&<Self as #private::Composite>::COMPOSITION) == #index));
    let statements =
        arm.members.iter().map(|member @ Member { binding, .. }| match &member.layout {
            Some(_) if is_wide(context) => TokenStream::new(),
            Some(layout @ Layout { of, place, .. }) => {
                let value: TokenStream = layout.convert("wrap_mut", quote!(#binding));
                quote!(#of::layout_read_into(#value, __at.field(#place))?;)
            }
            None => {
                let value: TokenStream = host_only_value(context, member);
                quote!(*#binding = #value;)
            }
        });
    let by_table: Option<TokenStream> = is_wide(context).then(|| {
        read_fields(
            context,
            arm,
            quote!(reusing),
            |Member { binding, .. }, _| quote!(&raw mut *#binding),
        )
    });
    quote!(Self #suffix { #(#names: #bindings),* } #guard => { #by_table #(#statements)* })
}
