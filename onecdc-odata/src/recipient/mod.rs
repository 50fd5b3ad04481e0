//! The two ways into 1C for the messages of an inbox.

mod object;
mod payload;
mod service;

pub use object::ObjectRecipient;
use onecdc_core::Kind;
use onecdc_core::delivery::Undelivered;
pub use service::ServiceRecipient;

use crate::Client;
use crate::address::Resource;
use crate::failure::{DUPLICATE_KEY, Failure, NO_SUCH_ENTRY, NO_SUCH_TYPE};

// 1C answers 500 both when it is busy and when it refuses, so only its words tell them apart.
// These are in lower case, from platforms in Russian and in English.
const LOCK_CONFLICTS: [&str; 6] = [
    "конфликт блокировок",
    "взаимоблокировк",
    "не удалось заблокировать",
    "объект уже заблокирован",
    "lock conflict",
    "deadlock",
];
const REFUSALS: [&str; 4] =
    ["не удалось записать", "не удалось провести", "failed to save", "failed to post"];

/// What the failure of a request that carried a message means for that message.
async fn judge(client: &Client, Failure { error, has_ended }: Failure) -> Undelivered {
    let words = error.message().to_lowercase();
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| words.contains(phrase));
    match (error.kind(), error.status(), error.code()) {
        (Kind::Failed, ..) if says(&LOCK_CONFLICTS) => Undelivered::Passing(error),
        (Kind::Failed, ..) if says(&REFUSALS) => Undelivered::Lasting(error),
        (Kind::Failed, ..) if is_up(client).await => Undelivered::Doubtful(error),
        (Kind::Timeout | Kind::Unavailable, ..) if !has_ended => Undelivered::Lost(error),
        (Kind::Denied, _, Some(_)) => {
            Undelivered::Passing(error.with_remedy("Give the user the rights for this write"))
        }
        // The entry appeared or vanished since we looked.
        (_, _, Some(NO_SUCH_ENTRY | DUPLICATE_KEY)) => Undelivered::Doubtful(error),
        // The service is still on a repeat, unless the platform cannot reach the base.
        (_, Some(409), _) if is_up(client).await => Undelivered::Doubtful(error),
        (_, Some(409), _) => Undelivered::Passing(error),
        // A wrong address, like a wrong password, fails every message alike.
        (_, Some(404 | 405), _) | (_, _, Some(NO_SUCH_TYPE)) => Undelivered::Passing(error),
        (Kind::Rejected, Some(400..500), _) => Undelivered::Lasting(error),
        _ => Undelivered::Passing(error),
    }
}

/// A web server whose 1C is down answers 500 or 409 to everything, even to this.
async fn is_up(client: &Client) -> bool {
    match client.0.http.get(&Resource::new("")).await {
        Ok(_) => true,
        Err(failure) => !failure.error.is_transient(),
    }
}
