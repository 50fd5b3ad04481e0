//! Files as people save them, read into a target that spells out what it is given.

use std::io::Write;
use std::sync::Arc;

use async_trait::async_trait;
use chrono::NaiveDate;
use futures::TryStreamExt;
use onecdc_core::Result;
use onecdc_core::import::{Cell, Digits, Encoded, Field, FieldType, Slot, Staged, Target};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use crate::Dialect;
use crate::read::Delimited;
use crate::scan::{Scan, Scanner};

const CLEAN: &str = "Код,Товар,Сумма,Штук,Дата\n007,Чай,1234.5,1200,2024-12-31\n\
                     012,\"Сок, 1 л\",-0.25,3,2024-01-02\n";
const TABLE: &str = "Код:Text Товар:Text Сумма:Decimal Штук:Integer Дата:Date\n\
                     \"007\" \"Чай\" 12345e-1 1200e-0 2024-12-31 00:00:00 \n\
                     \"012\" \"Сок, 1 л\" -25e-2 3e-0 2024-01-02 00:00:00 \n";

struct Speller;

#[async_trait]
impl Target for Speller {
    fn table_name(&self, in_file: &str) -> String {
        in_file.to_owned()
    }

    fn column_name(&self, in_file: &str) -> String {
        in_file.to_owned()
    }

    fn encode(&self, _: FieldType, cell: Cell<'_>, out: &mut Vec<u8>) {
        match cell {
            Cell::Empty => write!(out, "- "),
            Cell::Number { units, scale } => write!(out, "{units}e-{scale} "),
            Cell::Moment(moment) => write!(out, "{moment} "),
            Cell::Text(text) => write!(out, "{text:?} "),
        }
        .unwrap();
    }

    fn end_row(&self, _: Option<NaiveDate>, out: &mut Vec<u8>) {
        out.push(b'\n');
    }

    async fn open(&self) -> Result<()> {
        unreachable!()
    }

    async fn fields(&self, _: &str) -> Result<Option<Vec<Field>>> {
        unreachable!()
    }

    async fn widen(&self, _: &str, _: &[Field]) -> Result<()> {
        unreachable!()
    }

    async fn stage(&self, _: &Slot, _: &[Field], _: Encoded) -> Result<Box<dyn Staged>> {
        unreachable!()
    }

    async fn run_script(&self, _: &str) -> Result<()> {
        unreachable!()
    }
}

/// The columns and rows of the last file, when each is loaded after the one before, or the error.
fn load(dialect: &Dialect, files: &[&[u8]]) -> String {
    let (target, dialect) = (Arc::new(Speller), dialect.clone());
    let mut scanner = Scanner { target, dialect, stored: Vec::new(), day: None };
    let mut shown = String::new();
    for file in files {
        let scan = |scanner: &Scanner| {
            scanner.scan(&std::env::temp_dir(), &mut Delimited::open(*file, &scanner.dialect)?)
        };
        match scan(&scanner) {
            Err(error) => return error.to_string(),
            Ok(Scan::Fits(_)) => {}
            Ok(Scan::Needs(fields)) => {
                scanner.stored.retain(|old| fields.iter().all(|new| new.name != old.name));
                scanner.stored.extend(fields.into_iter().map(roomy));
            }
        }
        let Ok(Scan::Fits(rows)) = scan(&scanner) else { panic!("widening was not enough") };
        let (fields, rows) = (rows.fields, rows.encoded);
        let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
        let rows = String::from_utf8(runtime.block_on(rows.chunks.try_concat()).unwrap()).unwrap();
        let column = |field: &Field| match field.kind {
            FieldType::Decimal(_) => format!("{}:Decimal", field.name),
            kind => format!("{}:{kind:?}", field.name),
        };
        shown = format!("{}\n{rows}", Vec::from_iter(fields.iter().map(column)).join(" "));
    }
    shown
}

fn roomy(field: Field) -> Field {
    let kind = FieldType::Decimal(Digits { whole: 38, scale: 38 });
    if matches!(field.kind, FieldType::Decimal(_)) { Field { kind, ..field } } else { field }
}

#[track_caller]
fn check(dialect: Dialect, files: &[&str], expected: &str) {
    let found = load(&dialect, &Vec::from_iter(files.iter().map(|file| file.as_bytes())));
    assert!(found.contains(expected), "{files:?} gave:\n{found}");
}

#[test]
fn however_a_table_is_saved_it_reads_the_same() {
    let russian = "Код;Товар;Сумма;Штук;Дата\r\n007;Чай;1 234,50;1\u{a0}200;31.12.2024\r\n\
                   012;Сок, 1 л;-0,25;3;02.01.2024 0:00:00\r\n";
    for file in [
        CLEAN.to_owned(),
        russian.to_owned(),
        russian.replace(';', "\t"),
        russian.replace("\r\n", "\r"),
        russian.replace("\r\n", ";;\r\n;;;;;;\r\n\r\n"),
        russian.replace(';', " ; "),
        russian.trim_end().to_owned(),
        format!("\u{feff}{russian}"),
        format!("sep=;\r\n{russian}"),
        format!("Продажи, опт;;;;\r\nПериод:;31.12.2024;;;\r\n;;;;\r\n{russian}"),
        format!("Отчёт о продажах\n\n{CLEAN}"),
        format!("{russian}Итого;;1 234,25;1 203;\r\n"),
        format!("{russian}Итого:;;1 234,25;;\r\nОтветственный: Иванов;;;;\r\n"),
    ] {
        assert_eq!(load(&Dialect::default(), &[file.as_bytes()]), TABLE, "{file:?}");
    }
}

#[test]
fn another_encoding_needs_its_setting() {
    let (file, windows) = (encoding_rs::WINDOWS_1251.encode(CLEAN).0, "windows-1251");
    let message = load(&Dialect::default(), &[&file]);
    assert!(message.contains("line 1: the text is not in UTF-8. Set `encoding`"), "{message}");
    assert_eq!(load(&Dialect::default().encoding(windows).unwrap(), &[&file]), TABLE);
    check(Dialect::default().encoding(windows).unwrap(), &[CLEAN], "remove `encoding`");
    let unicode = format!("\u{feff}{CLEAN}");
    let unicode = Vec::from_iter(unicode.encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(load(&Dialect::default(), &[&unicode]), TABLE);
}

#[test]
fn a_value_widens_its_column_or_names_its_line() {
    for (first, second, expected) in [
        ("1", "1,5", "b:Decimal\n\"x\" 15e-1"),
        ("1", "007", "a code with a leading zero: cell B2"),
        ("1", "40702810900000012345", "more than 18 digits"),
        ("", "31.12.2024", "b:Date\n"),
        ("31.12.2024", "31.12.2024 9:05", "b:DateTime\n\"x\" 2024-12-31 09:05:00"),
        ("31.12.2024", "  .  .    ", "b:Date\n\"x\" - "),
        ("текст", "1 000", "b:Text\n\"x\" \"1 000\""),
        ("1,5", "н/д", "column \"b\": line 2 does not hold a number"),
        ("31.12.2024", "31.02.2024", "column \"b\": line 2 does not hold a date"),
    ] {
        let file = |value| format!("a;b\nx;{value}\n");
        check(Dialect::default(), &[&file(first), &file(second)], expected);
    }
}

#[test]
fn what_can_be_read_two_ways_needs_a_setting() {
    let (date, number) = ("a,b\nx,01/02/2024\n", "a,b\nx,\"1,234\"\n");
    check(Dialect::default(), &[date], "line 2 has a date like 01/02/03");
    check(Dialect::default().date_format("%d/%m/%Y").unwrap(), &[date], "2024-02-01");
    let short = "a,b\nx,01/02/24\n";
    let dated = |format| Dialect::default().date_format(format).unwrap();
    check(dated("%d/%m/%Y"), &[short], "with %y for a year of two digits");
    check(dated("%d/%m/%y"), &[short], "2024-02-01");
    check(dated("%d/%m/%Y"), &["a,b\nx,01/01/0001\n"], "0001-01-01");
    let accounts = ["Счет;b\n60;1\n", "Счет;b\n60.10;1\n"];
    check(Dialect::default(), &accounts, "line 2 holds a fraction, which may be a code");
    check(Dialect::default().text_columns(&["Счет".into()]), &accounts, "\"60.10\"");
    check(Dialect::default().column_type("Счет", "decimal").unwrap(), &accounts, "601e-1");
    for file in [number, "a;b\n1,5;1.200\n", "a;b\n1.5;1,200\n"] {
        check(Dialect::default(), &[file], "Set `decimal`");
    }
    check(Dialect::default(), &["Счет;b\n60.01;1,200\n"], "12e-1");
    check(Dialect::default().decimal('.').unwrap(), &[number], "1234e-0");
    check(Dialect::default().decimal(',').unwrap(), &[number], "1234e-3");
    check(Dialect::default().text_columns(&["B".into()]), &[number], "\"1,234\"");
}

#[test]
fn a_last_row_of_the_brand_total_is_no_total() {
    check(Dialect::default(), &["Марка;Товар;Штук\nShell;Helix;1\nTotal;Quartz;2\n"], "Quartz");
}

#[test]
fn a_label_above_two_columns_is_no_header() {
    let read = |file: &str| load(&Dialect::default(), &[file.as_bytes()]);
    assert_eq!(read("Склад:;Основной\nТовар;Штук\nЧай;1\n"), read("Товар;Штук\nЧай;1\n"));
}

#[test]
fn a_broken_file_says_where() {
    for (file, expected) in [
        ("", "it is empty"),
        ("1;2\n3;4\n", "no line looks like a header"),
        ("a;A\n1;2\n", "line 1: two columns are named \"A\""),
        ("a;b;c\n1;2;3\n4;5", "line 3: the row has 2 cells and the header 3"),
        ("a;b\n1;2\n1;2;3\n", "line 3: column 3 has a value but no name"),
        ("a;b\n1;\"2\n3;4\n", "line 2: a quote is never closed"),
        ("Товар\nСтул\nСтол, дуб\n", "line 3 may be a header, or text with a comma"),
        ("a;b\nx;1\nИтого;1\ny;2\n", "line 3 is a total, but rows follow it"),
        ("a;file_date\n1;2\n", "file_date is reserved"),
    ] {
        check(Dialect::default(), &[file], expected);
    }
}

/// Each case is a file with ` / ` between its lines, and its count of rows or a part of its error.
#[track_caller]
fn check_rows(dialect: &Dialect, cases: &[(&str, Result<usize, &str>)]) {
    let mut wrong = Vec::new();
    for (file, expected) in cases {
        let found = load(dialect, &[file.replace(" / ", "\n").as_bytes()]);
        let is_right = match expected {
            Ok(rows) => found.ends_with('\n') && found.lines().count() == rows + 1,
            Err(parts) => parts.split(" … ").all(|part| found.contains(part)),
        };
        wrong.extend((!is_right).then(|| format!("{file}\n{found}")));
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n\n"));
}

#[test]
fn a_total_is_left_out_when_its_numbers_bear_it_out() {
    check_rows(
        &Dialect::default(),
        &[
            ("Регион;Склад;Товар;Сумма / Юг;С1;Чай;100 / Юг;С1;Сок;250 / Юг;С1;Итого;350", Ok(2)),
            ("Товар;Сумма / Чай;125 / Сок;237 / И Т О Г О:;362", Ok(2)),
            ("Товар;Сумма / Чай;125 / Сок;237 / Общая сумма;362", Ok(2)),
            (
                "Склад;Товар;Сумма / А;Чай;125 / А;Сок;237 / По складу А;;362 / Б;Мёд;4 / По складу Б;;4",
                Ok(3),
            ),
            ("Склад;Товар;Сумма / А;Чай;20 / А;Сок;35 / ;;55 / Б;Мёд;100 / ;;100", Ok(3)),
            ("Товар;Сумма / Итого по А;30 / Чай;10 / Сок;20 / Итого по Б;5 / Мёд;5", Ok(3)),
            ("Товар;Цена / Чай;10 / Сок;20 / Итого;17", Ok(2)),
            ("Товар;Продано / ;Сумма / Чай;10 / Сок;20 / Сумма;30", Ok(2)),
            ("Товар;Сумма;Сумма на единицу / Чай;111;11 / Сок;23;4 / Итого;134;8", Ok(2)),
            (
                "Товар;Сумма / Чай;125 / Сок;237 / Всего наименований 2, на сумму 362 руб.; / Триста;",
                Ok(2),
            ),
        ],
    );
}

#[test]
fn a_plain_table_loads_whole_whatever_its_rows_are_called() {
    check_rows(
        &Dialect::default(),
        &[
            ("Фирма;ИНН;Город / Альфа;7701234567;Москва / Разом;7701234568;Омск", Ok(2)),
            ("Фирма;ИНН;Сумма / Разом;7701234568;5 / Альфа;7701234567;7", Ok(2)),
            (
                "Фирма;ИНН;Город / Альфа;7701234567;Уфа / Итог;7701234568;Тула / Бета;7701234569;Омск",
                Ok(3),
            ),
            ("Товар;Город / Чай;Москва / Сок;Тула / Итог;Омск", Ok(3)),
            (
                "Бренд;Штрихкод;Цена / Mobil;4600000000028;237 / Total;4600000000035;190 / Zic;4600000000042;300",
                Ok(3),
            ),
            ("Товар;Количество / Чай;1 / Сок;2 / Всего понемногу;3 / Вода;8", Ok(4)),
            ("Товар;Количество / Чай;1 / Сок;1 / ;2 / Вода;8", Ok(4)),
            ("Товар;Количество / Паста;5 / Паста Colgate Total;5 / Вода;8", Ok(3)),
            (
                "Товар;Количество;Сумма / Чай;1;110 / Сок;2;90 / Всего понемногу;3;370 / Вода;8;15",
                Ok(4),
            ),
            ("Склад;Товар;Цена / А;Чай;100 / ;Сок;100 / Б;Чай;100 / ;Сок;100", Ok(4)),
            ("Фирма;Город;Сумма;Заметка / А;Уфа;10; / Б;Омск;70;Итого за март / В;Тула;5;", Ok(3)),
            (
                "Должность;ФИО;Премия / Кассир;Петров;100 /  / Директор;Иванов; / Водитель;Сидоров;",
                Ok(3),
            ),
        ],
    );
}

#[test]
fn where_words_and_numbers_disagree_the_line_and_the_setting_are_named() {
    let unlabelled = "Склад;Товар;Сумма / С1;Чай;100 / ;;100 / С2;Сок;20 / С2;Вода;35 / ;;55";
    let marks = "Ученик;Вид;Балл / Иванов;Итог;5 / Иванов;Тест;4 / Петров;Итог;3 / Петров;Тест;2";
    let third = "Регион;Склад;Товар;Сумма / Юг;С1;Чай;100 / Юг;С1;Сок;250 / Юг;С1;Итого;360";
    check_rows(
        &Dialect::default(),
        &[
            (unlabelled, Err("line 3 … `totals = [\"\"]`")),
            (marks, Err("line 2 … `totals = [\"Итого\"]`")),
            (third, Err("cell D4 … add up to 350 … `totals = []`")),
            (
                "Товар;Сумма;Количество клиентов / Чай;1234,56;5 / Сок;2000;4 / Всего продаж;3234,56;7",
                Err("cell C4 … `non_additive`"),
            ),
            (
                "Товар;Сумма / Чай;10 / Сок;20 / Всего Склад 1;30 / Мёд;35 / Всего Склад 2;36",
                Err("cell B6 … add up to 35"),
            ),
            (
                "Товар;Штук;Сумма / Чай;3;125,5 / Сок;8;237,1 / Всего продано;11;372,6",
                Err("cell C4"),
            ),
            ("Товар;Штук;Сумма / Чай;3;125,5 / Сок;8;237,1 / ;11;372,6", Err("cell C4")),
            ("Товар;Сумма / Чай;125 / Сок;237 / Всего продано:;900", Err("cell B4")),
            (
                "Склад;Товар;Сумма / А;Чай;125 / А;Сок;237 / Всего Склад А;;400 / Б;Мёд;41",
                Err("cell C4"),
            ),
            (
                "Товар;Сумма / Чай;1 / Сок;2 / Всего А;3 / Мёд;4 / Квас;5 / Всего Б;9",
                Err("line 4 … `totals"),
            ),
            ("Фирма / Альфа / Бета / Разом", Err("line 4 … `totals = [\"Итого\"]`")),
            ("Товар;Сумма / Чай; / Сок; / Итого;350", Err("cell B4 … add up to 0")),
            ("Товар;Сумма / Итого по А;31 / Чай;10 / Сок;20", Err("line 2 … `totals = []`")),
            (
                "Товар;Цена / Чай;10 / Всего по 100;100 / Сок;20",
                Err("line 3 … `totals = [\"Итого\"]`"),
            ),
            (
                "Товар;Цена / Чай;110 / Сок;90 / Всего по 100;100",
                Err("line 4 … `totals = [\"Итого\"]`"),
            ),
            (
                "Бренд;Цена / Mobil;125 / Shell;300 / Total;190",
                Err("line 4 … `totals = [\"Итого\"]`"),
            ),
            (
                "Товар;Приход;Расход / Чай;100; / Итого;100; / Вода;;50",
                Err("line 3 is a total, but rows"),
            ),
            (
                "Товар;Склад;Сумма / Чай;С1;100 / Итого;;100 / НДС-консультация;С2;500",
                Err("line 3 is a total, but rows"),
            ),
            (
                "Товар;Сумма / Склад 1;134,5 /    Чай;111,2 /    Сок;23,3",
                Err("cell B2 … `groups = false`"),
            ),
            ("Товар;Сумма / Чай;1,234,567 / Сок;1,234 / Мёд;12,500", Err("line 3 … `decimal`")),
            ("Продажи;Ноябрь 2024 / Товар;Сумма / Чай;111 / Сок;23", Err("`header_line = 2`")),
        ],
    );
    let totals = |words: &[&str]| {
        Dialect::default().totals(&Vec::from_iter(words.iter().map(ToString::to_string)))
    };
    check_rows(&totals(&[""]), &[(unlabelled, Ok(3))]);
    check_rows(
        &totals(&["Итого"]),
        &[(marks, Ok(4)), (unlabelled, Ok(5)), (third, Err("cell D4"))],
    );
    check_rows(&totals(&[]), &[(third, Ok(3))]);
}

#[test]
fn half_a_letter_is_no_separator() {
    let message = load(&Dialect::default(), &[b"sep=\xD0\n\xD0\xB0;\xD0\xB1\n1;2\n"]);
    assert!(message.contains("line 1: the text is not in UTF-8"), "{message}");
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() })]

    /// `load` panics if a file does not fit the columns that it asked for.
    #[test]
    fn any_two_files_fit_after_one_widening_or_are_refused(
        files in prop::collection::vec(
            "а;б\n((-?[0-9 ,.]{0,6}|[0-9]{17,40}|[0-3]1\\.0[12]\\.2024( 9:0[01])?|[я\";\r]);[01]?\n){0,3}",
            2,
        ),
    ) {
        let found = load(&Dialect::default(), &[files[0].as_bytes(), files[1].as_bytes()]);
        prop_assert!(found.starts_with("а:") || found.contains("line "), "{found}");
    }
}
