//! The Russian for words that other modules have in English.

use std::fmt::Display;

use crate::language::say;
use crate::{HandlerState, Health};

/// States, events and starters.
const TERMS: [(&str, &str); 19] = [
    ("waiting", "ожидает"),
    ("retrying", "будет повторено"),
    ("running", "выполняется"),
    ("done", "готово"),
    ("failed", "ошибка"),
    ("cancelled", "отменено"),
    ("schedule", "расписание"),
    (crate::actions::STARTER, "монитор"),
    ("by hand", "вручную"),
    ("first seen", "первое появление"),
    ("added", "добавлено"),
    ("added or changed", "добавлено или изменено"),
    ("changed", "изменено"),
    ("deleted", "удалено"),
    ("moved in", "перенесено в период"),
    ("moved out", "перенесено из периода"),
    ("watching", "наблюдение"),
    ("an edit in the database", "правка в базе данных"),
    ("a load", "загрузка"),
];
/// Those that go on with a name or a number.
const BEGINNINGS: [(&str, &str); 3] =
    [("every ", "каждые "), ("packet ", "пакет "), ("user ", "пользователь ")];

/// The monitor's own causes and remedies, and the usual remedies of a base that is down. Any other
/// stays as the log has it.
const ERRORS: [(&str, &str); 18] = [
    (
        "no poll has succeeded or failed for too long",
        "слишком долго нет ни успешного, ни неудачного опроса",
    ),
    (
        "Check that `onecdc run` is running, and that 1C does not hang",
        "Проверьте, что `onecdc run` работает и что 1С не зависла",
    ),
    (
        "a selection was lost, so the node is left alone until 1C has ended it",
        "ответ на выборку изменений потерян, и узел не опрашивается, пока 1С её не закончит",
    ),
    ("Wait: reading goes on by itself", "Подождите: чтение возобновится само"),
    ("it has not been read yet", "база ещё не прочитана"),
    (
        "Start `onecdc run`, and wait for its first poll or load",
        "Запустите `onecdc run` и дождитесь первого опроса или загрузки",
    ),
    ("entries are parked as dead letters", "есть отложенные записи"),
    ("See `onecdc dead-letters list`", "См. `onecdc dead-letters list`"),
    ("it has work, and is not running", "для обработчика есть работа, но он не запущен"),
    (
        "Start its Python process, or forget it with `onecdc handlers remove`",
        "Запустите его процесс Python или удалите его командой `onecdc handlers remove`",
    ),
    ("Check the user and the password", "Проверьте имя пользователя и пароль"),
    (
        "Check the address, and that the web server is running",
        "Проверьте адрес и что веб-сервер работает",
    ),
    ("Check that 1C is up, and the address", "Проверьте, что 1С работает, и её адрес"),
    ("Check that 1C admits new sessions", "Проверьте, что в 1С не заблокированы новые сеансы"),
    ("The cause is in 1C's event log", "Причина записана в журнале регистрации 1С"),
    (
        "If 1C is only slow, raise `timeout`",
        "Если 1С просто медленно отвечает, увеличьте `timeout`",
    ),
    (
        "Check the database's URL, and that the server is running",
        "Проверьте URL базы данных и что сервер работает",
    ),
    ("Its output is in the log", "Весь вывод программы есть в журнале"),
];

pub(super) fn term(english: impl Display) -> String {
    let english = english.to_string();
    let begun = |(start, russian)| Some(format!("{russian}{}", english.strip_prefix(start)?));
    let russian = find(&TERMS, &english).map(str::to_owned);
    let russian = russian.or_else(|| BEGINNINGS.into_iter().find_map(begun));
    say(None, russian).unwrap_or(english)
}

pub(super) fn of_error(english: &str) -> &str {
    say(None, find(&ERRORS, english)).unwrap_or(english)
}

fn find(pairs: &[(&str, &'static str)], english: &str) -> Option<&'static str> {
    pairs.iter().find(|pair| pair.0 == english).map(|pair| pair.1)
}

pub(super) fn health(health: Health) -> String {
    let russian = match health {
        Health::Healthy => "в порядке",
        Health::Starting => "запускается",
        Health::DeadLetters => "отложенные записи",
        Health::InDoubt => "под сомнением",
        Health::Settling => "выжидает",
        Health::Stalled => "нет опросов",
        Health::Failing => "ошибка",
    };
    say(health.to_string(), russian.to_owned())
}

pub(super) fn handler_state(state: HandlerState) -> String {
    let russian = match state {
        HandlerState::Following => "работает",
        HandlerState::Disabled => "отключено",
        HandlerState::NotRunning | HandlerState::Abandoned => "не запущено",
        HandlerState::Rebuilding => "перестраивается",
        HandlerState::Waiting => "ожидает",
        HandlerState::Failing => "ошибка",
    };
    say(state.to_string(), russian.to_owned())
}

#[cfg(test)]
mod tests {
    use crate::error_text::ErrorText;
    use crate::problems::{ABANDONED, PARKED, SETTLING, STALLED, STARTING};

    #[test]
    fn the_monitors_own_problems_are_translated() {
        for text in [ABANDONED, PARKED, SETTLING, STALLED, STARTING].map(ErrorText::new) {
            for part in [&text.cause(), text.remedy.unwrap()] {
                assert!(super::find(&super::ERRORS, part).is_some(), "{part}");
            }
        }
    }
}
