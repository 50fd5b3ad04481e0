//! Queries of every shape, drawn at random and nested in each other.

use std::time::Duration;

use fastrand::Rng;

use super::{Site, mismatches, setting, writes};

/// Every query has two small integers `a` and `b`, and a number `x`. Its rows need not differ.
struct Dice {
    random: Rng,
    /// The marts so far, which later ones can read.
    marts: usize,
}

impl Dice {
    fn one_of<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.random.usize(..choices.len())]
    }

    fn table(&mut self) -> String {
        if self.marts > 0 && self.random.u8(..8) == 0 {
            return format!("select a, b, x from marts.m{:02}", self.random.usize(..self.marts));
        }
        let query = self.one_of(&[
            "c1 as a, c2 as b, c3 as x from shop.sales where not is_deleted_or_empty",
            "c0 as a, c2 as b, c1::numeric as x from shop.items",
            "c1 as a, c2 as b, c0::numeric as x from shop.offers where not is_deleted_or_empty",
            "item as a, branch as b, amount as x from named_sales",
            "item as a, 1 as b, total as x from sold_over(1, branch => 2)",
        ]);
        format!("select {query}")
    }

    fn query(&mut self, depth: u8) -> String {
        if depth == 0 {
            return self.table();
        }
        let lower = self.random.u8(..depth);
        let (one, other) = (self.query(depth - 1), self.query(lower));
        let link = self.one_of(&[
            "l.a = r.a",
            "l.a = r.b",
            "l.a = r.a and l.b = r.b",
            "l.b = r.a and l.x < r.x",
        ]);
        match self.random.u8(..12) {
            0..3 => {
                let join =
                    self.one_of(&["join", "left join", "left join", "right join", "full join"]);
                format!(
                    "select coalesce(l.a, r.b) as a, r.a as b, coalesce(l.x, 0) + r.x as x from ({one}) l {join} ({other}) r on {link}"
                )
            }
            3..5 => {
                let test = match self.random.u8(..4) {
                    3 => format!(
                        "l.x < (select count(*) + coalesce(avg(r.x), 1) from ({other}) r where r.a = l.b)"
                    ),
                    0 => format!("exists (select from ({other}) r where {link})"),
                    1 => format!("l.a in (select r.b from ({other}) r)"),
                    _ => format!("l.b in (select r.b from ({other}) r where r.a = l.a)"),
                };
                let (before, after) =
                    (self.one_of(&["", "not"]), self.one_of(&["", "", "or l.x > 4"]));
                format!("select * from ({one}) l where {before} {test} {after}")
            }
            5..8 => {
                let figure = self.one_of(&[
                    "sum(x)",
                    "avg(x)",
                    "sum(x) filter (where b > 0) / count(*) + sum(b)",
                    "trim_scale(max(x) - min(x))",
                    "count(distinct b)::numeric",
                    "round(sum(x::float8)::numeric, 3)",
                ]);
                let (key, grouping) = match self.random.u8(..5) {
                    0 => ("1", ""),
                    1 => ("a % 3", "group by 1 having count(x) > 1"),
                    _ => ("a", "group by 1"),
                };
                format!(
                    "select {key} as a, (count(b) % 4)::integer as b, {figure} as x from ({one}) l {grouping}"
                )
            }
            8 => format!("({one}) union all ({other})"),
            9 => {
                let operator = self.one_of(&["union", "except", "intersect"]);
                format!(
                    "select a, b, 1.5 as x from (select a, b from ({one}) l {operator} select a, b from ({other}) r) t"
                )
            }
            10 => format!(
                "with w as ({one}) select l.a, r.b, l.x - r.x as x from w l, w r where {link}"
            ),
            _ => {
                let (head, tail) = match self.random.u8(..4) {
                    0 => ("distinct on (a) a, b, x", "order by a, b desc, x::text"),
                    1 => ("a, b, x", "order by x::text, a, b limit 5"),
                    _ => ("a, b, sum(x) over (partition by a order by b) as x", ""),
                };
                format!("select {head} from ({one}) l {tail}")
            }
        }
    }

    /// The last step gives the rows a key.
    fn mart(&mut self) -> String {
        let depth = self.random.u8(1..4);
        let query = self.query(depth);
        self.marts += 1;
        format!(
            "-- key: a, b, digits\nselect a, b, x::text as digits, sum(x) as x, count(*) from ({query}) t group by 1, 2, 3"
        )
    }
}

#[tokio::test]
async fn any_query_equals_its_mart_after_any_commits_and_kills() {
    let Some(site) = Site::open().await else { return };
    let (seed, rounds) = (setting("ONECDC_TEST_SEED", 1), setting("ONECDC_TEST_ROUNDS", 10));
    let (mut random, db) = (Rng::with_seed(seed), &site.shop.db);
    writes::fill(&site.shop, &mut random).await;
    let mut dice = Dice { random: random.fork(), marts: 0 };
    let files = Vec::from_iter((0..30).map(|at| (format!("m{at:02}"), dice.mart())));
    files.iter().for_each(|(name, file)| site.write(name, file));
    let (mut refreshes, mut may_build) = (0, true);
    for round in 0..rounds {
        let log = site.sync(0).await.stderr;
        refreshes += log.matches(" refreshed ").count();
        let is_anew = log.contains(" recomputed ") || log.contains(" built ");
        assert!(
            (may_build || !is_anew) && !log.contains("WARN"),
            "seed {seed}, round {round}:\n{log}"
        );
        for (name, file) in &files {
            let wrong = mismatches(db, &format!("marts.{name}"), file).await.unwrap();
            assert!(wrong.is_empty(), "seed {seed}, round {round}, {name}: {wrong:?}\n{file}");
        }
        may_build = round == rounds / 2;
        if may_build {
            db.execute(&format!("truncate {}", writes::TABLES[random.usize(1..3)])).await;
        }
        for _ in 0..random.u8(1..5) {
            writes::any(&site.shop, &mut random).await;
        }
        if round % 3 == 1 {
            let killed = site.onecdc.spawn(&["sync"]);
            let moves =
                async || killed.log().contains("milliseconds=") || !killed.results().is_empty();
            let _ = tokio::time::timeout(
                Duration::from_secs(10),
                onecdc_tests::wait_until("a refresh", moves),
            )
            .await;
            tokio::time::sleep(Duration::from_millis(random.u64(..30))).await;
            drop(killed);
            writes::any(&site.shop, &mut random).await;
        }
    }
    assert!(refreshes > files.len() * 2, "only {refreshes} refreshes had anything to do");
    let explained = site.onecdc.run(&["marts", "explain", "--json"]).await.expect_code(0).stdout;
    for explained in serde_json::from_str::<Vec<serde_json::Value>>(&explained).unwrap() {
        let mut reasons = explained["reason"].as_str().unwrap().split(", and it");
        let is_expected =
            |reason: &str| reason.contains("LIMIT") || reason.contains("over all rows");
        assert!(
            explained["strategy"] == "incremental" || reasons.all(is_expected),
            "seed {seed}: {explained}"
        );
    }
}
