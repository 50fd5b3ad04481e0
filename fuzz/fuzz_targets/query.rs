//! No text panics the compiler, and PostgreSQL accepts the SQL of each query that resolves.
//!
//! It needs `psql`, a database at `ONECDC_TEST_DB_URL`, and the seeds and `query.xml` that
//! `cargo xtask fuzz` writes. A line that begins with `& ` gives a parameter.

#![no_main]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::{LazyLock, Mutex};

use onecdc_query::language::{Options, Purpose, Query};
use onecdc_query::sql::{identifier, type_name};
use onecdc_query::{Model, Stored, StoredColumn, StoredTable};

const SET_UP: &str =
    "set client_min_messages = error; drop schema if exists fuzz cascade; create schema fuzz;
    create function fuzz.onecdc_require_loaded(text, timestamp, int) returns bool stable return true;
    create function fuzz.onecdc_require_kinds(text, text, text, jsonb) returns jsonb stable return $4;
    create function fuzz.onecdc_date_text(timestamp) returns text immutable return '';
    create function fuzz.plan(query text) returns text language plpgsql as $$ begin
        execute 'explain ' || convert_from(decode(query, 'hex'), 'UTF8');
        return 'ok';
    exception when others then return sqlstate || ' ' || translate(sqlerrm, E'\\n', ' ');
    end $$;";
/// What a right query can still meet: bad data such as a zero divisor, a full join without an
/// equality, and the server's own limits.
const ACCEPTED: [&str; 4] = ["ok", "22", "0A000 FULL JOIN", "54"];

static STAND: LazyLock<(Model, Mutex<Child>)> = LazyLock::new(|| {
    let metadata = onecdc_odata::parse_metadata(&fs::read("query.xml").unwrap()).unwrap();
    let (mut stored, mut script) =
        (Stored { schema: "fuzz".into(), ..Stored::default() }, SET_UP.to_owned());
    for (place, table) in metadata.objects().iter().flat_map(|it| &it.tables).enumerate() {
        let mut own = StoredTable {
            name: format!("t{place}"),
            gone_on: "gone_on".into(),
            ..StoredTable::default()
        };
        script += &format!(
            "create table fuzz.t{place} (gone_on timestamptz, is_deleted_or_empty boolean"
        );
        for column in &table.columns {
            script += &format!(", {} {}", identifier(&column.name), type_name(column.kind));
            own.columns.insert(
                column.name.clone(),
                StoredColumn { name: column.name.clone(), kind: column.kind },
            );
        }
        script += ");\n";
        stored.tables.insert(table.name.clone(), own);
    }
    let mut psql = Command::new("psql");
    psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1", &std::env::var("ONECDC_TEST_DB_URL").unwrap()]);
    let psql = psql.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    psql.stdin.as_ref().unwrap().write_all(script.as_bytes()).unwrap();
    (Model::new(metadata.into(), &stored), Mutex::new(psql))
});

static SEEDS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let files = fs::read_dir("query").unwrap().map(Result::unwrap);
    let seeds = files.filter(|file| file.file_name().to_string_lossy().starts_with("seed-"));
    seeds.map(|file| fs::read_to_string(file.path()).unwrap()).collect()
});

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (parameters, lines): (Vec<_>, Vec<_>) =
        text.lines().partition(|line| line.starts_with("& "));
    let Ok(query) = Query::parse(&lines.join("\n")) else { return };
    let pairs = parameters.iter().filter_map(|line| line[2..].split_once('='));
    let given =
        pairs.fold(Options::new(Purpose::Mart), |options, it| options.with_parameter(it.0, it.1));
    let (model, psql) = &*STAND;
    let both = [given, Options::new(Purpose::Check)].map(|options| query.compile(model, &options));
    let mut statements = Vec::from_iter(
        both.into_iter().flatten().filter(|it| it.parameters.is_empty()).map(|it| it.sql),
    );
    statements.dedup();
    for sql in statements {
        let (mut psql, mut answer) = (psql.lock().unwrap(), String::new());
        let hex = String::from_iter(sql.bytes().map(|byte| format!("{byte:02x}")));
        psql.stdin
            .as_ref()
            .unwrap()
            .write_all(format!("select fuzz.plan('{hex}');\n").as_bytes())
            .unwrap();
        BufReader::new(psql.stdout.as_mut().unwrap()).read_line(&mut answer).unwrap();
        assert!(ACCEPTED.iter().any(|it| answer.starts_with(it)), "{answer}\n{text}\n\n{sql}");
    }
});

// Random bytes seldom make a query, so most mutations move whole words and phrases.
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let Some(text) = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..10) > 0) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    };
    let donor = if random.bool() { text } else { &SEEDS[random.usize(..SEEDS.len())] };
    let (own, other) = (phrase(text, &mut random), phrase(donor, &mut random));
    let (before, after) = (&text[..own.start], &text[own.end..]);
    let (own, other) = (&text[own], &donor[other]);
    let new = match random.u8(..8) {
        0 => format!("ВЫБОР КОГДА {own} = {other} ТОГДА {own} ИНАЧЕ {other} КОНЕЦ"),
        1 => format!(
            "{}({own})",
            random.choice(["МАКСИМУМ", "ПРЕДСТАВЛЕНИЕ", "ТИПЗНАЧЕНИЯ", "НЕ "]).unwrap()
        ),
        2 => {
            format!("{own}{}{other}", random.choice([" ", ", ", ".", " + ", " < ", " = "]).unwrap())
        }
        3 => random.choice(["NULL", "НЕОПРЕДЕЛЕНО", "&Нет", "Ссылка", ""]).unwrap().to_owned(),
        _ => other.to_owned(),
    };
    let text = [before, &new, after].concat();
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text.as_bytes()[..size]);
    size
});

/// From the start of a word to a later boundary at which its brackets are closed.
fn phrase(text: &str, random: &mut fastrand::Rng) -> std::ops::Range<usize> {
    let starts = Vec::from_iter(text.match_indices([' ', '(', '.', '\n']).map(|it| it.0 + 1));
    let start = random.choice(starts).unwrap_or(0);
    let mut depth = 0;
    for (at, letter) in text[start..].char_indices() {
        match letter {
            '(' => depth += 1,
            ')' if depth > 0 => depth -= 1,
            ')' => return start..start + at,
            ' ' | ',' | '\n' if depth == 0 && random.u8(..4) > 0 => return start..start + at,
            _ => {}
        }
    }
    start..text.len()
}
