//! The words of the language, in Russian and in English.

use std::collections::HashMap;
use std::fmt;
use std::sync::LazyLock;

macro_rules! words {
    ($($word:ident $($spelling:literal)+,)+) => {
        /// A word that means something in some place. Elsewhere it can be a name.
        #[derive(Debug, Clone, Copy, PartialEq, Eq)]
        pub(in crate::language) enum Word { $($word,)+ }

        const SPELLINGS: &[(Word, &[&str])] = &[$((Word::$word, &[$($spelling),+]),)+];
    };
}

words! {
    Select "ВЫБРАТЬ" "SELECT", Allowed "РАЗРЕШЕННЫЕ" "ALLOWED", Distinct "РАЗЛИЧНЫЕ" "DISTINCT",
    Top "ПЕРВЫЕ" "TOP", As "КАК" "AS", Into "ПОМЕСТИТЬ" "INTO", Add "ДОБАВИТЬ" "ADD",
    Drop "УНИЧТОЖИТЬ" "DROP", From "ИЗ" "FROM", Where "ГДЕ" "WHERE", By "ПО" "BY" "ON",
    Group "СГРУППИРОВАТЬ" "GROUP", Grouping "ГРУППИРУЮЩИМ" "GROUPING", Sets "НАБОРАМ" "SETS",
    Having "ИМЕЮЩИЕ" "HAVING", Union "ОБЪЕДИНИТЬ" "UNION", All "ВСЕ" "ALL",
    Order "УПОРЯДОЧИТЬ" "ORDER", Asc "ВОЗР" "ASC", Desc "УБЫВ" "DESC",
    AutoOrder "АВТОУПОРЯДОЧИВАНИЕ" "AUTOORDER", Totals "ИТОГИ" "TOTALS", Overall "ОБЩИЕ" "OVERALL",
    Only "ТОЛЬКО" "ONLY", Hierarchy "ИЕРАРХИЯ" "ИЕРАРХИИ" "HIERARCHY", Periods "ПЕРИОДАМИ" "PERIODS",
    Index "ИНДЕКСИРОВАТЬ" "INDEX", Unique "УНИКАЛЬНО" "UNIQUE", For "ДЛЯ" "FOR",
    Update "ИЗМЕНЕНИЯ" "UPDATE", Of "OF", Join "СОЕДИНЕНИЕ" "JOIN", Inner "ВНУТРЕННЕЕ" "INNER",
    Left "ЛЕВОЕ" "LEFT", Right "ПРАВОЕ" "RIGHT", Full "ПОЛНОЕ" "FULL", Outer "ВНЕШНЕЕ" "OUTER",

    And "И" "AND", Or "ИЛИ" "OR", Not "НЕ" "NOT", In "В" "IN", Between "МЕЖДУ" "BETWEEN",
    Is "ЕСТЬ" "IS", Like "ПОДОБНО" "LIKE", Escape "СПЕЦСИМВОЛ" "ESCAPE", Refs "ССЫЛКА" "REFS",
    Case "ВЫБОР" "CASE", When "КОГДА" "WHEN", Then "ТОГДА" "THEN", Else "ИНАЧЕ" "ELSE",
    End "КОНЕЦ" "END", Cast "ВЫРАЗИТЬ" "CAST", Value "ЗНАЧЕНИЕ" "VALUE", Type "ТИП" "TYPE",
    Null "NULL", Undefined "НЕОПРЕДЕЛЕНО" "UNDEFINED", True "ИСТИНА" "TRUE", False "ЛОЖЬ" "FALSE",
    EmptyTable "ПУСТАЯТАБЛИЦА" "EMPTYTABLE", EmptyRef "ПУСТАЯССЫЛКА" "EMPTYREF",
    Boolean "БУЛЕВО" "BOOLEAN", Number "ЧИСЛО" "NUMBER", String "СТРОКА" "STRING", Date "ДАТА" "DATE",

    Sum "СУММА" "SUM", Count "КОЛИЧЕСТВО" "COUNT", Min "МИНИМУМ" "MIN", Max "МАКСИМУМ" "MAX",
    Avg "СРЕДНЕЕ" "AVG",

    Second "СЕКУНДА" "SECOND", Minute "МИНУТА" "MINUTE", Hour "ЧАС" "HOUR", Day "ДЕНЬ" "DAY",
    Week "НЕДЕЛЯ" "WEEK", TenDays "ДЕКАДА" "TENDAYS", Month "МЕСЯЦ" "MONTH",
    Quarter "КВАРТАЛ" "QUARTER", HalfYear "ПОЛУГОДИЕ" "HALFYEAR", Year "ГОД" "YEAR",
    DayOfYear "ДЕНЬГОДА" "DAYOFYEAR", WeekDay "ДЕНЬНЕДЕЛИ" "WEEKDAY", DateTime "ДАТАВРЕМЯ" "DATETIME",
    BeginOfPeriod "НАЧАЛОПЕРИОДА" "BEGINOFPERIOD", EndOfPeriod "КОНЕЦПЕРИОДА" "ENDOFPERIOD",
    DateAdd "ДОБАВИТЬКДАТЕ" "DATEADD", DateDiff "РАЗНОСТЬДАТ" "DATEDIFF",

    Substring "ПОДСТРОКА" "SUBSTRING", StringLength "ДЛИНАСТРОКИ" "STRINGLENGTH",
    TrimLeft "СОКРЛ" "TRIML", TrimRight "СОКРП" "TRIMR", TrimAll "СОКРЛП" "TRIMALL",
    LeftPart "ЛЕВ", RightPart "ПРАВ", Find "СТРНАЙТИ" "STRFIND", Replace "СТРЗАМЕНИТЬ" "STRREPLACE",
    Upper "ВРЕГ" "UPPER", Lower "НРЕГ" "LOWER",
    Round "ОКР" "ROUND", Int "ЦЕЛ" "INT", Pow "POW", Sqrt "SQRT", Exp "EXP", Log "LOG",
    Log10 "LOG10", Sin "SIN", Cos "COS", Tan "TAN", Asin "ASIN", Acos "ACOS", Atan "ATAN",
    IsNull "ЕСТЬNULL" "ISNULL", ValueType "ТИПЗНАЧЕНИЯ" "VALUETYPE",
    Presentation "ПРЕДСТАВЛЕНИЕ" "PRESENTATION", RefPresentation "ПРЕДСТАВЛЕНИЕССЫЛКИ" "REFPRESENTATION",
    Uuid "УНИКАЛЬНЫЙИДЕНТИФИКАТОР" "UUID", RecordNumber "АВТОНОМЕРЗАПИСИ" "RECORDAUTONUMBER",
    StoredDataSize "РАЗМЕРХРАНИМЫХДАННЫХ" "STOREDDATASIZE", GroupedBy "СГРУППИРОВАНОПО" "GROUPEDBY",

    Period "ПЕРИОД" "PERIOD", Recorder "РЕГИСТРАТОР" "RECORDER", Record "ЗАПИСЬ" "RECORD",
    Auto "АВТО" "AUTO", Movements "ДВИЖЕНИЯ" "REGISTERRECORDS",
    MovementsAndBounds "ДВИЖЕНИЯИГРАНИЦЫПЕРИОДА" "REGISTERRECORDSANDPERIODBOUNDARIES",
    PointInTime "МОМЕНТВРЕМЕНИ" "POINTINTIME",
}

impl Word {
    pub(in crate::language) fn of(text: &str) -> Option<Self> {
        static WORDS: LazyLock<HashMap<&str, Word>> = LazyLock::new(|| {
            let pairs =
                |&(word, all): &(Word, &'static [&str])| all.iter().map(move |it| (*it, word));
            SPELLINGS.iter().flat_map(pairs).collect()
        });
        WORDS.get(text.to_uppercase().as_str()).copied()
    }

    pub(in crate::language) fn spellings(self) -> &'static [&'static str] {
        SPELLINGS[self as usize].1
    }

    pub(in crate::language) fn all_spellings() -> impl Iterator<Item = &'static str> {
        SPELLINGS.iter().flat_map(|(_, spellings)| spellings.iter().copied())
    }

    pub(in crate::language) fn is_aggregate(self) -> bool {
        matches!(self, Self::Sum | Self::Count | Self::Min | Self::Max | Self::Avg)
    }

    /// Whether it cannot be a field's name on its own.
    pub(super) fn is_reserved(self) -> bool {
        use Word::*;
        matches!(self, Select | From | Where | As | By | And | Or | In | When | Then | Else)
            || matches!(self, Into | Having | Union | Join | Distinct | Between | Like | Is)
    }

    /// Whether it goes on with the query, so that it is no alias unless `КАК` says so.
    pub(super) fn follows_a_value(self) -> bool {
        use Word::*;
        self.is_reserved()
            || matches!(self, Add | Group | Order | AutoOrder | Totals | Index | For | Drop | End)
            || matches!(self, Inner | Left | Right | Full | Not)
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.spellings()[0])
    }
}
