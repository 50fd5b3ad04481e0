//! Runs `facts.txt`.

use futures::{StreamExt, stream};
use onecdc_tests::Program;
use onecdc_tests::world::{FACTS, replicated, with_guids, with_names};

/// One paragraph of the file.
struct Case {
    title: String,
    query: String,
    parameters: Vec<String>,
    /// Lines of CSV without the header, or `!` and a part of the error.
    expected: Vec<String>,
    warnings: Vec<String>,
}

fn cases() -> Vec<Case> {
    let paragraphs = FACTS.split("\n\n").filter(|it| it.contains("\n? "));
    let case = |paragraph: &str| {
        let marked = |mark: &str| {
            Vec::from_iter(
                paragraph.lines().filter_map(|it| it.strip_prefix(mark)).map(String::from),
            )
        };
        let parameters = marked("& ").iter().map(|it| with_guids(it)).collect();
        Case {
            title: marked("# ").join(" "),
            query: marked("? ").join("\n"),
            parameters,
            expected: marked("> "),
            warnings: marked("~ "),
        }
    };
    paragraphs.map(case).collect()
}

async fn failure(onecdc: &Program, case: Case) -> Option<String> {
    let mut arguments = vec!["query", "--csv", &case.query];
    arguments.extend(case.parameters.iter().flat_map(|it| ["--param", it]));
    let output = onecdc.run(&arguments).await;
    let rows = Vec::from_iter(output.stdout.lines().skip(1).map(with_names));
    let is_right = match case.expected.first().and_then(|it| it.strip_prefix("! ")) {
        Some(error) => output.code != Some(0) && output.stderr.contains(error) && rows.is_empty(),
        None => output.code == Some(0) && rows == case.expected,
    };
    let is_warned = case.warnings.iter().all(|it| output.stderr.contains(it));
    let is_right =
        is_right && is_warned && case.warnings.is_empty() != output.stderr.contains("WARN");
    let Case { title, expected, .. } = case;
    (!is_right)
        .then(|| format!("{title}\nexpected {expected:?}\n     got {rows:?}\n{}", output.stderr))
}

#[tokio::test]
async fn each_fact_has_the_answer_that_was_worked_out_by_hand() {
    let Some((_stand, onecdc)) = replicated("").await else { return };
    assert!(cases().len() > 100);
    let outcomes = stream::iter(cases()).map(|case| failure(&onecdc, case)).buffered(4);
    let failures: Vec<_> = outcomes.filter_map(async |failure| failure).collect().await;
    assert!(failures.is_empty(), "{} failed:\n\n{}", failures.len(), failures.join("\n"));
}
