//! Builds values from a signature: the kernel's parameters, and constants.

use super::value::{Form, Place, Value};
use super::{Flow, Lowerer};
use crate::describe::tree::Pat;
use crate::describe::{Body, Token};
use crate::error::Location;
use crate::ir::{Constant, Elements, Op, Operand, Param, Role, ScalarType, Space, VarId};

type Tokens<'a> = std::iter::Peekable<std::slice::Iter<'a, Token>>;

impl Lowerer {
    pub(super) fn entry(&mut self, signature: &[Token]) -> Flow {
        let callee = self.instance.describer.0();
        let Body::Tree(function, _) = callee.body else { unreachable!("a kernel has a body") };
        self.at = Location { file: function.file, line: function.line };
        let (mut tokens, mut args) = (signature.iter().peekable(), Vec::new());
        for param in function.code.params {
            let Pat::Bind(local, ..) = param else {
                unreachable!("the macro has checked that parameters have names")
            };
            args.push(self.parse(&mut tokens, function.locals[*local])?);
        }
        self.call(callee, args)
    }

    pub(super) fn parse_constant(&mut self, signature: &[Token]) -> Flow {
        self.parse(&mut signature.iter().peekable(), "")
    }

    /// With narrow addresses, `usize::MAX` and its kin become the narrow type's limits.
    pub(super) fn narrow(&self, constant: Constant) -> Operand {
        let ty = self.resolve(constant.ty);
        if ty.size() == constant.ty.size() {
            return Operand::new(ty, constant.bits);
        }
        let (least, most) = ty.limits();
        Operand::new(ty, constant.signed().clamp(ty.sign_extend(least), most as i128) as u128)
    }

    /// The variable that a launch sets, and its value as `ty`.
    fn parameter(&mut self, ty: ScalarType, name: String) -> (VarId, Operand) {
        let is_small = ty == ScalarType::Usize && self.instance.is_small;
        let var =
            self.new_var(if is_small { ScalarType::U32 } else { self.resolve(ty) }, Some(name), Role::Named);
        self.kernel.params.push(Param::Scalar(var, self.values_bound));
        self.values_bound += 1;
        if is_small {
            self.assume(Op::Le, Operand::Var(var), Operand::new(ScalarType::U32, i32::MAX as u128));
        }
        (var, self.cast(Operand::Var(var), self.resolve(ty)))
    }

    fn parse(&mut self, tokens: &mut Tokens, name: &str) -> Flow {
        let token = *tokens
            .next()
            .ok_or_else(|| self.error(format!("the argument `{name}` binds too few values")))?;
        let mut fields = |this: &mut Self, form: &Form, len: usize| -> Flow<_> {
            let name_of = |index| match form.field_name(index) {
                // A tensor's buffer goes by the tensor's own name, and a lone payload by its enum's.
                field
                    if field == "data"
                        || field == "magic"
                        || (len == 1 && matches!(form, Form::Variant(_)) && form.varies()) =>
                {
                    name.into()
                }
                field => format!("{name}_{field}"),
            };
            (0..len).map(|index| this.parse(tokens, &name_of(index))).collect()
        };
        let mut record =
            |this: &mut Self, form: Form, len| Ok(Value::Record(form.clone(), fields(this, &form, len)?));
        match token {
            Token::Scalar(ty) => Ok(self.parameter(ty, name.into()).1.into()),
            Token::Constant(ty, low) => {
                let high = match tokens.next_if(|_| ty.size() > 8) {
                    Some(Token::Constant(_, high)) => *high,
                    _ => 0,
                };
                Ok(self.narrow(Constant { ty, bits: u128::from(high) << 64 | u128::from(low) }).into())
            }
            Token::Tuple(len) => record(self, Form::Tuple, len),
            Token::Variant(variant) => record(self, Form::Variant(variant), variant.fields.len()),
            Token::Function(describer) => record(self, Form::Function(describer), 1),
            Token::Array(len) => Ok(Value::Array(fields(self, &Form::Tuple, len)?)),
            Token::Reference { .. } if matches!(tokens.peek(), Some(Token::Buffer { .. })) => {
                self.parse(tokens, name)
            }
            Token::Reference { mutable } => {
                let value = self.parse(tokens, name)?;
                Ok(if mutable { self.variable_with(Some(name), value)? } else { Place::Value(value) }
                    .pointer())
            }
            Token::Buffer { element, writable, align } => {
                let memory = self.new_memory(name, Space::Global { writable }, element);
                self.kernel.params.push(Param::Buffer(memory, self.values_bound));
                self.values_bound += 1;
                let (count, len) = self.parameter(ScalarType::Usize, format!("{name}_size"));
                self.kernel.memories[memory.0].elements =
                    Some(Elements { len: count, bytes: element.size(), align: align.into() });
                Ok(self.whole_memory(memory, element, len))
            }
        }
    }
}
