//! Sends as one statement what many replicas ask at about the same time. Otherwise the leases of
//! 200 idle bases would cost hundreds of statements a second.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use sqlx::{AssertSqlSafe, PgPool};
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep_until};

/// Each question locks a table and its indexes, and PostgreSQL has room for only so many locks.
const QUESTIONS_PER_STATEMENT: usize = 100;

pub(crate) struct Gatherer {
    pool: PgPool,
    /// By the longest wait that their questions allow.
    rounds: Arc<Mutex<HashMap<Duration, Round>>>,
}

#[derive(Default)]
struct Round {
    questions: Vec<Question>,
    last_sent: Option<Instant>,
}

struct Question {
    sql: String,
    answer: oneshot::Sender<String>,
}

impl Gatherer {
    pub(crate) fn new(pool: PgPool) -> Self {
        Self { pool, rounds: Arc::default() }
    }

    /// Runs `sql` together with others, within `wait`. It must give at most one text, and wait for
    /// no row lock. `None` proves nothing, so the caller then asks by itself.
    pub(crate) async fn ask(&self, sql: String, wait: Duration) -> Option<String> {
        let (answer, answered) = oneshot::channel();
        let (is_first, last_sent) = {
            let mut rounds = self.rounds.lock();
            let round = rounds.entry(wait).or_default();
            round.questions.push(Question { sql, answer });
            (round.questions.len() == 1, round.last_sent)
        };
        if is_first {
            let (pool, rounds) = (self.pool.clone(), self.rounds.clone());
            tokio::spawn(async move {
                sleep_until(last_sent.map_or_else(Instant::now, |sent| sent + wait)).await;
                let next = Round { questions: Vec::new(), last_sent: Some(Instant::now()) };
                let round = rounds.lock().insert(wait, next).unwrap_or_default();
                send(&pool, round.questions).await;
            });
        }
        answered.await.ok()
    }
}

/// A question that is left alone is not sent, since its caller's own statement costs no more.
async fn send(pool: &PgPool, mut questions: Vec<Question>) {
    questions.retain(|question| !question.answer.is_closed());
    while questions.len() > 1 {
        let taken = questions.drain(..questions.len().min(QUESTIONS_PER_STATEMENT));
        let (mut parts, mut selects, mut answers) = (Vec::new(), Vec::new(), HashMap::new());
        for (number, Question { sql, answer }) in (0_i32..).zip(taken) {
            parts.push(format!("q{number} as ({sql})"));
            selects.push(format!("select {number}, * from q{number}"));
            answers.insert(number, answer);
        }
        let sql = format!("with {} {}", parts.join(", "), selects.join(" union all "));
        let statement = sqlx::query_as::<_, (i32, String)>(AssertSqlSafe(sql)).persistent(false);
        for (number, text) in statement.fetch_all(pool).await.unwrap_or_default() {
            if let Some(answer) = answers.remove(&number) {
                let _ = answer.send(text);
            }
        }
    }
}
