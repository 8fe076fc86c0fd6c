//! What stands in the source files around a macro call, which a macro is not told.
//!
//! These are hints: they choose between two error messages, or name what rustc or lowering must then check.
//! No hint can change what a program computes. A file that cannot be read gives none.

use proc_macro2::{Delimiter, Ident, Span, TokenStream, TokenTree};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::SystemTime;
use syn::UseTree;

/// The names in one file, whatever their modules.
#[derive(Default)]
pub struct Outline {
    pub device_functions: HashSet<String>,
    /// The new names that `use ... as` gives.
    pub aliases: HashSet<String>,
    /// What the file imports from a module of std: by the name that it gets here, the module and its own name.
    /// It is `None` for a name that also comes from elsewhere.
    imports: HashMap<String, Option<[String; 2]>>,
    types: HashSet<String>,
    /// By the name of their type.
    host_methods: HashMap<String, Vec<HostMethod>>,
}

/// A function in an inherent `impl` that lacks `#[device]`.
#[derive(Clone)]
pub struct HostMethod {
    pub name: String,
    pub is_generic: bool,
}

/// The outline of the file that holds `span`.
pub fn outline_at(span: Span) -> Arc<Outline> {
    span.unwrap().local_file().and_then(|file| outline_of(&file)).unwrap_or_default()
}

/// The host methods of every type called `name` in its own file, and in the files beside it that have no such type.
pub fn host_methods_of(name: &Ident) -> Vec<HostMethod> {
    let own_file = name.span().unwrap().local_file().and_then(|file| file.canonicalize().ok());
    let Some(own_file) = own_file else { return Vec::new() };
    let name = name.to_string();
    let mut files = Vec::new();
    if let Some(folder) = source_folder(&own_file) {
        list_rust_files(&folder, &mut files);
    }
    // Reading a file costs far less than outlining it.
    files.retain(|file| {
        *file != own_file && std::fs::read_to_string(file).is_ok_and(|text| text.contains(&name))
    });
    files.sort();
    let others =
        files.iter().filter_map(|file| outline_of(file)).filter(|other| !other.types.contains(&name));
    let outlines = outline_of(&own_file).into_iter().chain(others);
    outlines.flat_map(|outline| outline.host_methods.get(&name).cloned().unwrap_or_default()).collect()
}

/// The folder of the package that `file` lies under, such as `src`.
fn source_folder(file: &Path) -> Option<PathBuf> {
    let package = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?).canonicalize().ok()?;
    let first = file.strip_prefix(&package).ok()?.components().next()?;
    // What a build script writes has no neighbours.
    (first.as_os_str() != "target").then(|| package.join(first))
}

fn list_rust_files(folder: &Path, files: &mut Vec<PathBuf>) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let path = entry.path();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            list_rust_files(&path, files);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            files.push(path);
        }
    }
}

fn outline_of(file: &Path) -> Option<Arc<Outline>> {
    type Known = HashMap<PathBuf, (SystemTime, Arc<Outline>)>;
    static KNOWN: LazyLock<Mutex<Known>> = LazyLock::new(Mutex::default);
    // An editor keeps the macros loaded while files change.
    let modified = file.metadata().ok()?.modified().ok()?;
    let mut known = KNOWN.lock().ok()?;
    if known.get(file).is_none_or(|(when, _)| *when != modified) {
        let mut outline = Outline::default();
        outline.read(std::fs::read_to_string(file).ok()?.parse().unwrap_or_default());
        known.insert(file.into(), (modified, Arc::new(outline)));
    }
    Some(known[file].1.clone())
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

fn is_symbol(token: &TokenTree, symbol: char) -> bool {
    matches!(token, TokenTree::Punct(punct) if punct.as_char() == symbol)
}

fn group(token: &TokenTree, delimiter: Delimiter) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) if group.delimiter() == delimiter => Some(group.stream()),
        _ => None,
    }
}

/// The tokens, cut after each `;` and each pair of braces. An item is one piece, with its attributes.
fn pieces(tokens: &[TokenTree]) -> impl Iterator<Item = &[TokenTree]> {
    tokens.split_inclusive(|token| is_symbol(token, ';') || group(token, Delimiter::Brace).is_some())
}

/// The tokens after the first `keyword`.
fn after<'a>(tokens: &'a [TokenTree], keyword: &str) -> Option<&'a [TokenTree]> {
    Some(&tokens[tokens.iter().position(|token| is_word(token, keyword))? + 1..])
}

fn name_after(tokens: &[TokenTree], keyword: &str) -> Option<String> {
    Some(after(tokens, keyword)?.first()?.to_string())
}

/// The last segment of the type's path, if `header` follows the `impl` of an inherent impl.
fn inherent_type(header: &[TokenTree]) -> Option<String> {
    let mut depth = 0;
    let mut name = None;
    for (index, token) in header.iter().enumerate() {
        let ends_arrow = index > 0 && is_symbol(&header[index - 1], '-');
        depth += i32::from(is_symbol(token, '<')) - i32::from(is_symbol(token, '>') && !ends_arrow);
        match token {
            TokenTree::Ident(word) if depth == 0 && word == "for" => return None,
            TokenTree::Ident(word) if depth == 0 && word == "where" => break,
            TokenTree::Ident(word) if depth == 0 => name = Some(word.to_string()),
            _ => {}
        }
    }
    name
}

impl Outline {
    /// It works on tokens, so that it also sees what `macro_rules!` write.
    fn read(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for piece in pieces(&tokens) {
            let mut attributes = piece.iter().filter_map(|token| group(token, Delimiter::Bracket));
            let is_device =
                attributes.any(|inside| inside.into_iter().any(|token| is_word(&token, "device")));
            if let Some(tree) = after(piece, "use") {
                self.read_aliases(tree);
                let path = tree
                    .iter()
                    .skip_while(|token| is_symbol(token, ':'))
                    .filter(|token| !is_symbol(token, ';'));
                syn::parse2(path.cloned().collect()).iter().for_each(|tree| self.read_imports(tree, &[]));
            } else if let Some(name) = name_after(piece, "struct").or_else(|| name_after(piece, "enum")) {
                self.types.insert(name);
            } else if is_device {
                self.device_functions.extend(name_after(piece, "fn"));
            } else if let Some([header @ .., body]) = after(piece, "impl")
                && let (Some(ty), Some(body)) = (inherent_type(header), group(body, Delimiter::Brace))
            {
                self.read_host_methods(ty, &Vec::from_iter(body));
            }
            for token in piece {
                if let TokenTree::Group(inner) = token {
                    self.read(inner.stream());
                }
            }
        }
    }

    fn read_aliases(&mut self, tree: &[TokenTree]) {
        for (index, token) in tree.iter().enumerate() {
            if let Some(inner) = group(token, Delimiter::Brace) {
                self.read_aliases(&Vec::from_iter(inner));
            } else if index > 0 && is_word(&tree[index - 1], "as") {
                self.aliases.insert(token.to_string());
            }
        }
    }

    fn read_imports(&mut self, tree: &UseTree, path: &[&Ident]) {
        let (own, given) = match tree {
            UseTree::Path(step) => {
                return self.read_imports(&step.tree, &[path, &[&step.ident]].concat());
            }
            UseTree::Group(group) => {
                return group.items.iter().for_each(|item| self.read_imports(item, path));
            }
            UseTree::Glob(_) => return,
            UseTree::Name(name) => (&name.ident, &name.ident),
            UseTree::Rename(renamed) => (&renamed.ident, &renamed.rename),
        };
        let origin = match *path {
            [root, module] if root == "std" || root == "core" => Some([module, own].map(Ident::to_string)),
            _ => None,
        };
        let known = self.imports.entry(given.to_string()).or_insert(origin.clone());
        known.take_if(|known| Some(&*known) != origin.as_ref());
    }

    /// The module of std that `name` comes from, and its name there.
    pub fn std_import(&self, name: &str) -> Option<&[String; 2]> {
        self.imports.get(name)?.as_ref()
    }

    fn read_host_methods(&mut self, ty: String, body: &[TokenTree]) {
        for piece in pieces(body) {
            if let Some([TokenTree::Ident(name), next, ..]) = after(piece, "fn") {
                let params = group(next, Delimiter::Parenthesis);
                let is_generic = params.is_none_or(|params| params.to_string().contains("impl "));
                let method = HostMethod { name: name.to_string(), is_generic };
                self.host_methods.entry(ty.clone()).or_default().push(method);
            }
        }
    }
}
