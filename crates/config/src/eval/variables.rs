//! Input variables: the value given or the default, converted to the declared type.

use super::{Evaluator, Place, Scope};
use crate::load::Declared;
use crate::syntax::Expr;
use crate::term::{Field, Outcome, Term, Type, unknown};

const UNKNOWN_TYPE: &str = "a variable has a type that is not understood";

impl Evaluator {
    pub(super) fn variable(&self, place: &Place, declared: &Declared) -> Outcome {
        let body = &declared.block.body;
        let constants = Scope::module(place).emptied();
        let given = if let Some(call) = &place.call {
            let argument = call.declared.body()?.attribute(declared.label());
            argument.map(|argument| self.value_of(argument, &Scope::instance(call)))
        } else {
            let (given, trust) = self.config.given.get(declared);
            self.rest_on(trust);
            given.map(|given| self.eval(given, &constants))
        };
        let is_nullable = body.word("nullable").is_none_or(|word| word != "false");
        let value = match (given.transpose()?.filter(|given| is_nullable || !given.is_null()), body.expr("default")) {
            (Some(given), _) => given,
            (None, Some(default)) => self.eval(default, &constants)?,
            (None, None) => return unknown(format!("{} has no value", place.qualify(&declared.name))),
        };
        let Some(kind) = body.expr("type") else { return Ok(value) };
        value.convert(&self.constraint(kind, &constants)?, self)
    }

    fn constraint(&self, expr: &Expr, constants: &Scope) -> Outcome<Type> {
        self.spend(1)?;
        let inner = |expr| self.constraint(expr, constants);
        let Expr::Call(call) = expr else {
            return Ok(match expr.word().as_deref() {
                Some("any") => Type::Any,
                Some("bool") => Type::Bool,
                Some("number") => Type::Number,
                Some("string") => Type::String,
                Some("list") => Type::List(Box::new(Type::Any)),
                Some("map") => Type::Map(Box::new(Type::Any)),
                _ => return unknown(UNKNOWN_TYPE),
            });
        };
        Ok(match (call.name.as_str(), call.args.as_slice()) {
            ("list", [element]) => Type::List(inner(element)?.into()),
            ("set", [element]) => Type::Set(inner(element)?.into()),
            ("map", [element]) => Type::Map(inner(element)?.into()),
            ("tuple", [Expr::Tuple(elements)]) => Type::Tuple(elements.iter().map(inner).collect::<Outcome<_>>()?),
            ("object", [Expr::Object(fields)]) => {
                let field = |(name, kind)| Ok((self.eval(name, constants)?.to_text()?, self.field(kind, constants)?));
                Type::Object(fields.iter().map(|(name, kind)| field((name, kind))).collect::<Outcome<_>>()?)
            }
            _ => return unknown(UNKNOWN_TYPE),
        })
    }

    fn field(&self, expr: &Expr, constants: &Scope) -> Outcome<Field> {
        let (kind, default) = match expr {
            Expr::Call(call) if call.name == "optional" => match call.args.as_slice() {
                [kind] => (kind, Some(Term::NULL)),
                [kind, default] => (kind, Some(self.eval(default, constants)?)),
                _ => return unknown(UNKNOWN_TYPE),
            },
            _ => (expr, None),
        };
        Ok(Field { kind: self.constraint(kind, constants)?, default })
    }
}
