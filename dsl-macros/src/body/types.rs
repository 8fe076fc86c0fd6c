//! Refuses the types that device code cannot hold, wherever they are written.

use crate::errors::{self, Errors};
use crate::names;
use syn::Type;
use syn::visit::{self, Visit};

pub fn check_type(ty: &Type, errors: &mut Errors) {
    Check(errors).visit_type(ty);
}

pub(super) fn check_path(path: &syn::ExprPath, errors: &mut Errors) {
    Check(errors).visit_expr_path(path);
}

struct Check<'a>(&'a mut Errors);

impl Visit<'_> for Check<'_> {
    fn visit_type(&mut self, ty: &Type) {
        let message = match ty {
            Type::TraitObject(_) => errors::DYN,
            Type::Ptr(_) => errors::RAW_POINTER,
            Type::BareFn(_) => errors::FN_POINTER,
            Type::Path(path) if path.path.is_ident("str") => errors::STRING,
            Type::Path(path) => match path.path.segments.last() {
                // It holds nothing, whatever it names.
                Some(last) if last.ident == "PhantomData" => return,
                Some(last) if names::is_heap_type(&last.ident) => errors::HEAP,
                _ => return visit::visit_type(self, ty),
            },
            _ => return visit::visit_type(self, ty),
        };
        self.0.at(ty, message);
    }

    /// An array's length is evaluated by rustc.
    fn visit_expr(&mut self, _: &syn::Expr) {}
}
