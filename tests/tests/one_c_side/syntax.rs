use std::fs;

use onecdc_tests::workspace_root;
use tree_sitter::{Language, Node, Parser, Point};
use tree_sitter_bsl::{LANGUAGE, SDBL_LANGUAGE};

/// Where the first error is.
fn error_in(language: impl Into<Language>, text: &str) -> Option<Point> {
    fn first(node: Node) -> Point {
        let faulty = node.children(&mut node.walk()).find(Node::has_error);
        faulty.map_or(node.start_position(), first)
    }
    let mut parser = Parser::new();
    parser.set_language(&language.into()).unwrap();
    let tree = parser.parse(text, None).unwrap();
    tree.root_node().has_error().then(|| first(tree.root_node()))
}

fn read(path: &str) -> String {
    fs::read_to_string(workspace_root().join(path)).unwrap()
}

fn between<'a>(text: &'a str, start: &str, end: &str) -> Vec<&'a str> {
    text.split(start).skip(1).map(|rest| rest.split_once(end).unwrap().0).collect()
}

#[test]
fn every_module_parses_and_a_damaged_copy_does_not() {
    let files = fs::read_dir(workspace_root().join("1c")).unwrap().map(|file| file.unwrap().path());
    let modules: Vec<_> = files.filter(|path| path.extension().unwrap() == "bsl").collect();
    assert!(!modules.is_empty());
    for path in modules {
        let module = fs::read_to_string(&path).unwrap();
        assert_eq!(error_in(LANGUAGE, &module), None, "{}", path.display());
        for needed in ["КонецЕсли;", " Цикл\n", "КонецФункции"] {
            let damaged = module.replacen(needed, "\n", 1);
            assert!(error_in(LANGUAGE, &damaged).is_some(), "{needed} is not missed");
        }
    }
}

#[test]
fn the_throttles_queries_parse() {
    let module = read("1c/OnecdcДозатор.bsl");
    let templates = between(&module, "Шаблон = \"", "\";");
    assert_eq!(templates.len(), module.matches("Новый Запрос").count());
    for template in templates {
        let query = template.replace('|', "").replace("%1", "Справочник.Товары").replace("%2", "9");
        assert_eq!(error_in(SDBL_LANGUAGE, &query), None, "{query}");
    }
}

#[test]
fn the_guides_examples_parse() {
    let guide = read("docs/1c-setup.ru.md");
    let examples = between(&guide, "```bsl", "```");
    assert!(!examples.is_empty());
    for example in examples {
        assert_eq!(error_in(LANGUAGE, example), None, "{example}");
    }
}
