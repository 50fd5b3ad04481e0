//! Commands and their flags.

use onecdc_tests::{Program, binary};

use crate::frozen::{Lines, being_frozen, expect_kept, promised};

#[tokio::test]
async fn every_command_and_flag_is_still_understood() {
    let Some(onecdc) = binary().map(Program::new) else { return };
    let lines = match being_frozen() {
        Some(_) => in_help(&onecdc).await,
        None => promised("commands.txt"),
    };
    // Each is tried, because an old name may be left out of the help and still work.
    let mut understood = Lines::new();
    for line in lines {
        let arguments = Vec::from_iter(line.split(' ').chain(["--help"]));
        if onecdc.run(&arguments).await.code == Some(0) {
            understood.insert(line);
        } else {
            assert!(being_frozen().is_none(), "`{line}` needs another sample value");
        }
    }
    expect_kept("commands.txt", &understood);
}

/// Every command, alone and with each of its flags and arguments.
async fn in_help(onecdc: &Program) -> Lines {
    let (mut lines, mut commands) = (Lines::new(), vec![String::new()]);
    while let Some(command) = commands.pop() {
        let arguments = Vec::from_iter(command.split_whitespace().chain(["-h"]));
        let help = onecdc.run(&arguments).await.expect_code(0).stdout;
        let (mut section, mut positional) = ("", String::new());
        for line in help.lines() {
            let Some(item) = line.strip_prefix("  ").map(str::trim_start) else {
                section = line;
                continue;
            };
            let mut words = item.split(' ');
            let (name, value) = (words.next().unwrap(), words.next().unwrap_or_default());
            let uses = match section {
                "Commands:" if name != "help" => {
                    commands.push(format!("{command} {name}"));
                    vec![name.to_owned()]
                }
                "Arguments:" => {
                    let uses =
                        Vec::from_iter(samples(item).map(|one| format!("{positional}{one}")));
                    positional = format!("{} ", uses[0]);
                    uses
                }
                "Common options:" if !command.is_empty() => continue,
                "Options:" | "Common options:" if name.starts_with("--") => match value {
                    "" => vec![name.to_owned()],
                    _ => samples(item).map(|one| format!("{name} {one}")).collect(),
                },
                _ => continue,
            };
            lines.extend(uses.iter().map(|words| format!("{command} {words}").trim().to_owned()));
        }
    }
    lines
}

/// Values for the flag or argument that this line of the help describes.
fn samples(item: &str) -> impl Iterator<Item = &str> {
    let listed = item.split_once("[possible values: ").and_then(|(_, rest)| rest.split_once(']'));
    let forms =
        [("<DATE>", "2026-01-31"), ("<TIME>", "2026-01-31"), ("<AGE>", "90d"), ("=", "a=1")];
    let usual = forms.iter().find(|(name, _)| item.contains(name)).map_or("1", |form| form.1);
    listed.map_or(usual, |(values, _)| values).split(", ")
}
