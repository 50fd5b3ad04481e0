//! Where each inbox's messages come from.

use onecdc_amqp::Queues;

use super::checks::Checks;

/// Counts the messages. It takes none, and declares no queue.
pub(super) async fn examine(name: &str, queues: &Queues) -> Checks {
    let mut checks = Checks::of(&format!("inboxes.{name}"));
    let backlog = queues.backlog().await;
    let waiting = backlog.as_ref().map_or(0, |backlog| backlog.waiting);
    let reached = format!("RabbitMQ accepts the login. Messages waiting: {waiting}");
    if let Some(backlog) = checks.add("queue", backlog, reached)
        && backlog.dead > 0
    {
        let remedy = format!("`onecdc inboxes dead {name}` shows why");
        checks.warn("queue", format!("dead messages: {}", backlog.dead), &remedy);
    }
    checks
}
