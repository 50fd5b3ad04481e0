//! The words by which reports name their parts, in Russian, Ukrainian, Kazakh and English.
//!
//! In a list, a word that ends with `*` stands for all that begin so.

use std::sync::LazyLock;

use crate::names::fold;

const SUMS: [&str; 3] = ["сумма", "общая сумма", "загальна сума"];
const TOTALS: [&str; 14] = [
    "итого",
    "итог",
    "итоги",
    "всего",
    "разом",
    "усього",
    "всього",
    "загалом",
    "підсумок",
    "барлығы",
    "жиыны",
    "total",
    "totals",
    "subtotal",
];
const RATIOS: &str = "цена цены ціна средн* середн* процент* доля курс ставка рентабельн* наценк* \
    маржинальн* эффективн* коэф* оборачиваем* мин макс минимал* максимал* уникал* различн* \
    price average avg mean median percent* rate ratio share margin min max per distinct";
const IDENTIFIERS: &str = "код артикул номер инн кпп штрихкод телефон phone id code number sku";
const BALANCES: &str = "сальдо нач начал* кон конец конечн* нарастающ* накоплен* opening closing \
    balance cumulative";
const AMOUNTS: &str = "сумма суммы сума количество кол колво кількість штук стоимость выручка \
    себестоимость прибыль оборот обороты приход расход amount sum quantity qty revenue";
const UNITS: &str = "шт штук руб рублей р коп тыс млн кг г т л мл м м2 м3 км ч дн упак уп ед изм \
    единица измерения грн тг тенге в rub usd eur kzt uah kg g t l m pcs unit units";
const SIGNATURES: &str = "ответственн* руководител* бухгалтер главный исполнител* директор подпис* \
    кладовщик составил* проверил* сформирован* отчет отчёт примечани* источник всего generated \
    printed exported prepared source note notes";
const GROUPS: &str = "склад магазин группа категория подразделение отдел филиал организация регион \
    warehouse store group category department branch region";
const MONTHS: [&str; 12] = [
    "янв январь января січня jan january",
    "фев февр февраль февраля лютого feb february",
    "мар март марта березня mar march",
    "апр апрель апреля квітня apr april",
    "май мая травня may",
    "июн июнь июня червня jun june",
    "июл июль июля липня jul july",
    "авг август августа серпня aug august",
    "сен сент сентябрь сентября вересня sep sept september",
    "окт октябрь октября жовтня oct october",
    "ноя нояб ноябрь ноября листопада nov november",
    "дек декабрь декабря грудня dec december",
];

/// What a column's name says of its numbers.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Measure {
    /// They add up.
    Amount,
    /// They add up over goods, but not over time.
    Balance,
    /// A price, an average or the like.
    Ratio,
    Identifier,
    #[default]
    Unknown,
}

/// What a cell says of its row.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Label {
    /// `Итого`.
    Total,
    /// `Итого по складу`, or Excel's `Склад 1 Итог`.
    Subtotal,
    /// `Total sales`, but also `Всего понемногу`.
    Doubtful,
}

pub(super) fn measure(name: &str) -> Measure {
    // `Сумма за май` adds up, and `Сумма за единицу` does not.
    let name = fold(name);
    let has_phrase = |phrases: &[&str]| phrases.iter().any(|phrase| name.contains(phrase));
    let is_per_unit = has_phrase(&["%", "за ед", "за шт", "на ед", "на шт", "стоимость ед"]);
    // In `Продажи за год` and `Зачислено на счет` these words name no column of their own.
    let is_key = begins_with(&name, "год year счет счёт субсчет");
    match () {
        () if is_per_unit || has_word(&name, RATIOS) => Measure::Ratio,
        () if has_word(&name, BALANCES) => Measure::Balance,
        () if has_phrase(&["number of"]) || has_word(&name, AMOUNTS) => Measure::Amount,
        () if is_key || name.contains('№') || has_word(&name, IDENTIFIERS) => Measure::Identifier,
        () => Measure::Unknown,
    }
}

pub(super) fn names_a_date(name: &str) -> bool {
    let days = ["день", "месяц", "срок", "срок годности", "срок оплаты", "day", "month"];
    days.iter().any(|day| is_spelled(name, day))
        || (has_word(&fold(name), "дата период date") && measure(name) == Measure::Unknown)
}

pub(super) fn label(cell: &str) -> Option<Label> {
    may_be_label(cell.as_bytes()).then(|| label_of_words(cell))?
}

/// Every row is asked this, so most cells are turned away by the starts of their outer words.
fn may_be_label(cell: &[u8]) -> bool {
    static STARTS: LazyLock<Vec<u32>> = LazyLock::new(|| {
        let words = TOTALS.iter().chain(&SUMS).map(|word| start(word.as_bytes()));
        words.collect()
    });
    let begins_so = |word: &[u8]| {
        !word.first().is_some_and(u8::is_ascii_digit) && STARTS.contains(&start(word))
    };
    if matches!(cell, [.., b'0'..=b'9']) {
        return begins_so(cell);
    }
    let length = cell
        .iter()
        .rposition(|byte| !matches!(byte, b':' | b'.' | b' '))
        .map_or(0, |last| last + 1);
    let last_word = cell[..length].iter().rposition(|byte| *byte == b' ').map(|space| space + 1);
    let is_spaced = cell.iter().take(3).any(|byte| *byte == b' ');
    is_spaced || begins_so(cell) || last_word.is_some_and(|at| begins_so(&cell[at..]))
}

/// The first four bytes, without the bits in which the two cases of a Latin or Cyrillic letter differ.
fn start(word: &[u8]) -> u32 {
    let fold = |byte: u8| match byte {
        0x80..0xC0 => byte & 0x8F,
        0xC0.. => byte & 0xFE,
        _ => byte.to_ascii_lowercase(),
    };
    word.first_chunk().map_or(0, |bytes: &[u8; 4]| u32::from_le_bytes(bytes.map(fold)))
}

fn label_of_words(cell: &str) -> Option<Label> {
    let cell = cell.trim_end_matches([':', '.', ' ']);
    // `И Т О Г О`
    if cell.chars().nth(1) == Some(' ') && cell.split(' ').all(|word| word.chars().count() == 1) {
        return label(&cell.replace(' ', ""));
    }
    if SUMS.iter().any(|sum| is_spelled(cell, sum)) {
        return Some(Label::Doubtful);
    }
    let is_total = |word: &str| {
        let lower = || word.chars().flat_map(char::to_lowercase);
        let mut alike = TOTALS.iter().filter(|total| total.len() == word.len()).peekable();
        let initial = alike.peek().and_then(|_| lower().next());
        alike.any(|total| total.chars().next() == initial && lower().eq(total.chars()))
    };
    let first = cell.split([' ', '\u{a0}', ',', ':']).next()?;
    if !is_total(first) && !cell.rsplit_once(' ').is_some_and(|(_, last)| is_total(last)) {
        return None;
    }
    let cell = fold(cell);
    Some(match Vec::from_iter(cell.split([' ', ',', ':']))[..] {
        ["subtotal", ..] => Label::Subtotal,
        [_] | ["общий" | "загальний" | "grand", _] => Label::Total,
        ["итого", ..] | [.., "итог" | "итого" | "підсумок" | "subtotal"] => {
            Label::Subtotal
        }
        [_, "по" | "за" | "for", ..] if is_total(first) => Label::Subtotal,
        _ => Label::Doubtful,
    })
}

/// `Итого` and `Всего:` are totals, but a firm may be called `Итог` or `Всего по 100`.
pub(super) fn is_never_a_name(cell: &str) -> bool {
    let folded = fold(cell);
    match (label(cell), words(&folded).next()) {
        (None, _) | (_, None) => false,
        (_, Some(first)) if first == "итого" || cell.ends_with(':') => true,
        (label, Some(first)) => {
            label == Some(Label::Total) && !is_listed(first, "итог итоги разом підсумок total")
        }
    }
}

/// `Склад 1` in `Итого по Склад 1`. `Итого по складу` names no group.
pub(super) fn group_in_subtotal(cell: &str) -> Option<&str> {
    let (first, rest) = cell.trim_end_matches(':').split_once(' ')?;
    let name = ["по ", "за ", "for "].iter().find_map(|word| rest.strip_prefix(word));
    let name = name.unwrap_or(rest).trim();
    let is_name = name.contains(|letter: char| letter.is_uppercase() || letter.is_numeric());
    (is_name && label(first) == Some(Label::Total)).then_some(name)
}

/// `шт.`, `(тыс. руб.)`, `%`, or a dash for no unit.
pub(super) fn is_unit(cell: &str) -> bool {
    let cell = fold(cell);
    let is_sign =
        matches!(&*cell, "%" | "₽" | "$" | "€") || cell.chars().all(|sign| "-–—".contains(sign));
    is_sign || (words(&cell).count() > 0 && words(&cell).all(|word| is_listed(word, UNITS)))
}

pub(super) fn begins_signature(cell: &str) -> bool {
    begins_with(&fold(cell), SIGNATURES)
}

/// `Склад 1`, and other things that reports are often grouped by.
pub(super) fn begins_group(cell: &str) -> bool {
    begins_with(&fold(cell), GROUPS)
}

/// The lines that explain an invoice's total.
pub(super) fn explains_total(cell: &str) -> bool {
    let cell = fold(cell);
    let starts =
        ["в том числе", "в т.ч", "в т. ч", "ндс", "сумма ндс", "без налога", "к оплате", "всего"];
    let goes_on = |rest: &str| rest.starts_with(|next: char| next.is_alphabetic() || next == '-');
    cell.ends_with(':')
        || starts.iter().any(|start| cell.strip_prefix(start).is_some_and(|rest| !goes_on(rest)))
}

/// The line under an invoice's table.
pub(super) fn counts_items(cell: &str) -> bool {
    let cell = fold(cell);
    ["всего наименований", "всього найменувань"].iter().any(|start| cell.starts_with(start))
}

pub(super) fn is_lost_value(cell: &str) -> bool {
    let is_error = cell.starts_with('#') && (cell.ends_with(['!', '?']) || cell.ends_with("##"));
    let markers = ["#n/a", "#н/д", "н/д", "n/a", "na", "nan", "null", "нет данных"];
    is_error || markers.iter().any(|marker| is_spelled(cell, marker))
}

/// From 1.
pub(super) fn month(word: &str) -> Option<u32> {
    let word = word.to_lowercase();
    (1..).zip(MONTHS).find(|(_, names)| is_listed(&word, names)).map(|(month, _)| month)
}

/// Whether `text` is `lower` in any case.
fn is_spelled(text: &str, lower: &str) -> bool {
    text.len() == lower.len() && text.chars().flat_map(char::to_lowercase).eq(lower.chars())
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}

fn begins_with(text: &str, list: &str) -> bool {
    words(text).next().is_some_and(|word| is_listed(word, list))
}

fn has_word(text: &str, list: &str) -> bool {
    words(text).any(|word| is_listed(word, list))
}

fn is_listed(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| {
        listed.strip_suffix('*').map_or(listed == word, |start| word.starts_with(start))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quick_check_turns_away_no_label_in_any_case() {
        for word in TOTALS.iter().chain(&SUMS) {
            let spaced = Vec::from_iter(word.chars().map(String::from)).join(" ");
            for cell in
                [format!("{word}:"), format!("{word} по складу"), format!("Юг {word}."), spaced]
            {
                for cell in [cell.to_uppercase(), cell] {
                    assert_eq!(label(&cell), label_of_words(&cell), "{cell}");
                }
            }
        }
        assert!(!may_be_label("Товар номер 5".as_bytes()));
    }
}
