//! A trait with default methods, and a struct that has several methods of each name. Every body mixes its own
//! number into the hash, so that the result shows which one ran.

use crate::Generator;

const RECEIVERS: [&str; 5] = ["self", "self", "&self", "&self", "&mut self"];

struct Method {
    name: String,
    /// The receiver in the trait.
    receiver: &'static str,
    has_default: bool,
    /// The receiver of the struct's own method of this name, if it has one.
    inherent: Option<&'static str>,
}

impl Method {
    fn may_need_mutable(&self) -> bool {
        self.receiver == "&mut self" || self.inherent == Some("&mut self")
    }
}

fn signature(name: &str, receiver: &str) -> String {
    format!("fn {name}({receiver}, hash: u64) -> u64")
}

impl Generator {
    pub fn trait_calls(&mut self) -> String {
        let number = self.serial();
        let struct_name = format!("Subject{number}");
        let trait_name = format!("Behavior{number}");
        let methods = [self.method(), self.method()];
        let has_impl_for_reference = self.rng.bool();

        let declared =
            self.each_method(&methods, |_, method| method.has_default.then_some(method.receiver), "");
        let required = methods.iter().filter(|method| !method.has_default);
        let required: String =
            required.map(|method| signature(&method.name, method.receiver) + ";\n").collect();
        let mut items = format!(
            "#[device]\n#[derive(Clone, Copy)]\nstruct {struct_name}(u64);\n\
             #[device]\ntrait {trait_name}: Copy {{\n{required}{declared}}}\n"
        );
        for prefix in ["", "&"].into_iter().take(1 + usize::from(has_impl_for_reference)) {
            let overrides = |this: &mut Self, method: &Method| {
                (!method.has_default || this.rng.bool()).then_some(method.receiver)
            };
            let bodies = self.each_method(&methods, overrides, " ^ self.0");
            items += &format!("#[device]\nimpl {trait_name} for {prefix}{struct_name} {{\n{bodies}}}\n");
        }
        let inherent = self.each_method(&methods, |_, method| method.inherent, " ^ self.0");
        self.items += &format!("{items}#[device]\nimpl {struct_name} {{\n{inherent}}}\n");

        let subject = self.name();
        let mut text = format!("let mut {subject} = {struct_name}(hash);\n");
        for method in methods.iter().chain(&methods) {
            let name = &method.name;
            let borrow = |receiver: &'static str| receiver.trim_end_matches("self");
            let argument = borrow(method.receiver);
            let call = match self.rng.u32(..8) {
                0 => format!("{trait_name}::{name}({argument}{subject}, hash)"),
                1 if has_impl_for_reference => {
                    format!("<&{struct_name} as {trait_name}>::{name}({argument}&{subject}, hash)")
                }
                2 => format!(
                    "{struct_name}::{name}({}{subject}, hash)",
                    method.inherent.map_or(argument, borrow)
                ),
                _ if method.may_need_mutable() => {
                    format!("({}{subject}).{name}(hash)", self.pick(&["", "&mut ", "&mut &mut "]))
                }
                _ => {
                    format!("({}{subject}).{name}(hash)", self.pick(&["", "&", "&", "&&", "&mut ", "&mut &"]))
                }
            };
            text += &format!("hash = {call};\n");
        }
        text
    }

    fn method(&mut self) -> Method {
        Method {
            name: self.name(),
            receiver: self.pick(&RECEIVERS),
            has_default: !self.one_in(4),
            inherent: self.rng.bool().then(|| self.pick(&RECEIVERS)),
        }
    }

    /// Defines the methods for which `receiver` gives one. `state` is mixed into their results.
    fn each_method(
        &mut self,
        methods: &[Method],
        receiver: impl Fn(&mut Self, &Method) -> Option<&'static str>,
        state: &str,
    ) -> String {
        let mut text = String::new();
        for (index, method) in methods.iter().enumerate() {
            let Some(receiver) = receiver(self, method) else { continue };
            // Only earlier methods are called, so nothing recurses.
            let hash = match methods[..index].last() {
                Some(callee) if !callee.may_need_mutable() => format!("self.{}(hash)", callee.name),
                _ => "hash".into(),
            };
            text += &format!(
                "{} {{ {}u64.digest({hash}){state} }}\n",
                signature(&method.name, receiver),
                self.serial()
            );
        }
        text
    }
}
