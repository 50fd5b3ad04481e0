//! The life of one request: faults, checks, its effect and its reply.

use std::io;
use std::time::{Duration, Instant};

use hyper::Response;
use hyper::header::{LOCATION, WWW_AUTHENTICATE};
use percent_encoding::{CONTROLS, utf8_percent_encode};
use tokio::time::sleep;

use crate::atom::Atom;
use crate::base::Base;
use crate::behaviour::Behaviour;
use crate::fault::Fault;
use crate::feed::Selection;
use crate::hit::Hit;
use crate::node::Packet;
use crate::reply::{ATOM, Body, Content, Delivery, JSON, Refusal, Reply, TEXT, XML};
use crate::service::ServiceCall;
use crate::shape::Answer;
use crate::state::State;
use crate::stats::Exchange;
use crate::target::{Call, Request, Target, unquoted};
use crate::{cost, json, metadata, query, virtual_tables, write};

/// Counts a request as in flight while it lives.
struct InFlight {
    base: Base,
    is_query: bool,
    selected_node: Option<usize>,
}

impl InFlight {
    fn begin(base: &Base, state: &mut State, target: &Target) -> Self {
        state.stats.note(target.kind(), target.line.clone());
        state.requests_in_flight += 1;
        state.stats.most_concurrent = state.stats.most_concurrent.max(state.requests_in_flight);
        let is_query = target.kind() == Request::Query;
        state.queries_in_flight += usize::from(is_query);
        let most = &mut state.stats.most_concurrent_queries;
        *most = state.queries_in_flight.max(*most);
        let selection = addressed(state, target).ok().filter(|_| target.kind() == Request::Select);
        if let Some((node, number)) = selection {
            state.stats.selections.push(exchange(state, node, number));
            state.nodes[node].selections_in_flight += 1;
            if state.nodes[node].selections_in_flight > 1 {
                state.stats.overlapping_selections += 1;
            }
        }
        Self { base: base.clone(), is_query, selected_node: selection.map(|(node, _)| node) }
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        let mut state = self.base.lock();
        state.requests_in_flight -= 1;
        state.queries_in_flight -= usize::from(self.is_query);
        if let Some(node) = self.selected_node {
            state.nodes[node].selections_in_flight -= 1;
        }
    }
}

pub(crate) async fn dispatch(base: Base, call: Call) -> io::Result<Response<Body>> {
    let (in_flight, behaviour, admission) = {
        let mut state = base.lock();
        let in_flight = InFlight::begin(&base, &mut state, &call.target);
        if !call.body.is_empty() {
            state.stats.last_body = call.body.to_vec();
        }
        let admission = match turned_away(&state, &call) {
            Some(reply) => Err(reply),
            None => Ok(state.script.next(call.target.kind())),
        };
        (in_flight, state.behaviour.clone(), admission)
    };
    let fault = match admission {
        Ok(fault) => fault,
        Err(reply) => return reply.deliver(Delivery::default()).await,
    };
    let mut delivery = Delivery {
        bom: behaviour.bom,
        gzip: behaviour.gzip && call.accepts_gzip,
        unannounced_length: behaviour.chunked,
        cut: false,
    };
    let dropped = || Err(io::ErrorKind::ConnectionAborted.into());
    // A task of its own, because 1C goes on with a request whose caller has gone.
    let start = |in_flight| tokio::spawn(work(in_flight, call, behaviour, fault.clone()));
    let reply = match &fault {
        Some(Fault::Reply { status, content_type, body }) => {
            delivery.bom = false;
            Reply::new(*status, content_type, body.clone())
        }
        Some(Fault::Redirect(location)) => {
            Reply { header: Some((LOCATION, location.clone())), ..Reply::html(302, "Moved") }
        }
        Some(Fault::DropBefore) => return dropped(),
        Some(Fault::Late(_)) => {
            start(in_flight);
            return dropped();
        }
        _ => start(in_flight).await??,
    };
    match fault {
        Some(Fault::DropAfter) => return dropped(),
        Some(Fault::GatewayAfter(status)) => {
            return Reply::html(status, "The gateway got no reply").deliver(delivery).await;
        }
        Some(Fault::Bom) => delivery.bom = true,
        Some(Fault::Cut { content_length }) => {
            delivery.cut = true;
            delivery.unannounced_length = !content_length;
        }
        _ => {}
    }
    reply.deliver(delivery).await
}

/// The web server's answer to a request that never reaches 1C.
fn turned_away(state: &State, call: &Call) -> Option<Reply> {
    if state.behaviour.iis_url_limits && call.target.exceeds_iis_segment {
        return Some(Reply::html(400, "Bad Request - Invalid URL"));
    }
    if state.behaviour.iis_url_limits && call.target.exceeds_iis_query {
        return Some(Reply::html(404, "HTTP Error 404.15 - Not Found"));
    }
    (state.authorization.is_some() && state.authorization != call.authorization).then(|| Reply {
        header: Some((WWW_AUTHENTICATE, "Basic realm=\"1C:Enterprise 8\"".to_owned())),
        ..Reply::html(401, "401 Unauthorized")
    })
}

async fn work(
    in_flight: InFlight,
    call: Call,
    behaviour: Behaviour,
    fault: Option<Fault>,
) -> io::Result<Reply> {
    match &fault {
        Some(Fault::DelayBefore(pause) | Fault::Late(pause)) => sleep(*pause).await,
        Some(Fault::HoldBefore(gate)) => gate.pass().await,
        _ => {}
    }
    let base = in_flight.base.clone();
    let wants_json = call.target.wants_json();
    let (mut pause, began) = (Duration::ZERO, Instant::now());
    let reply = match tokio::task::spawn_blocking(move || perform(&base, &call)).await? {
        Ok((reply, delay)) => {
            pause = delay;
            reply
        }
        Err(refusal) if behaviour.iis_replaces_errors => {
            Reply::html(refusal.status, &format!("HTTP Error {}", refusal.status))
        }
        Err(refusal) if wants_json => Reply::new(refusal.status, JSON, refusal.json()),
        Err(refusal) => Reply::new(refusal.status, XML, refusal.xml()),
    };
    if behaviour.sleeps_costs {
        pause = (pause + cost::REQUEST).saturating_sub(began.elapsed());
    }
    match &fault {
        Some(Fault::DelayAfter(delay)) => pause += *delay,
        Some(Fault::HoldAfter(gate)) => gate.pass().await,
        _ => {}
    }
    if !pause.is_zero() {
        sleep(pause).await;
    }
    Ok(reply)
}

/// Has the request's effect under the base's lock, and renders the reply outside it.
/// Also returns how long the request is to take.
fn perform(base: &Base, call: &Call) -> Result<(Reply, Duration), Refusal> {
    let target = &call.target;
    let kind = target.kind();
    if !target.has_right_method() {
        return Err(Refusal::new(405, 19, "Метод запроса не поддерживается"));
    }
    let mut state = base.lock();
    let mut random = state.random.fork();
    let reply = match kind {
        Request::Metadata => {
            let canned = state.canned_metadata.clone();
            Reply::new(200, XML, canned.unwrap_or_else(|| metadata::render(&state).into()))
        }
        Request::Select => {
            let (node, number) = addressed(&state, target)?;
            let selection = state.select(node, number)?;
            state.stats.cost += selection.cost();
            drop(state);
            let content = match selection {
                Selection::Given(Packet::File(path)) => Content::File(path),
                Selection::Given(Packet::Bytes(bytes)) => Content::Bytes(bytes),
                Selection::Changes(groups) => {
                    Content::Bytes(Atom::new(&call.root).packet(&groups, &mut random)?.into())
                }
            };
            Reply { status: 200, content_type: ATOM, content, header: None }
        }
        Request::Acknowledge => {
            let (node, number) = addressed(&state, target)?;
            state.acknowledge(node, number)?;
            let acknowledgement = exchange(&state, node, number);
            state.stats.acknowledgements.push(acknowledgement);
            Reply::new(200, TEXT, "")
        }
        Request::Service => {
            drop(state);
            call_service(base, call)
        }
        Request::Post => write::perform(&mut state, call).map(|_| Reply::new(200, TEXT, ""))?,
        Request::Update => render(call, write::perform(&mut state, call)?.1, &mut random)?,
        Request::Create => {
            let (key, entry) = write::perform(&mut state, call)?;
            let url = format!("{}/{}({})", call.root, key.object, key.text);
            let header = Some((LOCATION, utf8_percent_encode(&url, CONTROLS).to_string()));
            Reply { status: 201, header, ..render(call, entry, &mut random)? }
        }
        _ => {
            let before = state.stats.cost.seconds();
            let (answer, mut delay) = read(&mut state, target)?;
            if state.behaviour.sleeps_costs {
                delay += Duration::from_secs_f64((state.stats.cost.seconds() - before).max(0.0));
            }
            drop(state);
            return Ok((render(call, answer, &mut random)?, delay));
        }
    };
    Ok((reply, Duration::ZERO))
}

fn render(call: &Call, answer: Answer, random: &mut fastrand::Rng) -> Result<Reply, Refusal> {
    Ok(match answer {
        Answer::Count(count) => Reply::new(200, TEXT, count.to_string()),
        Answer::Page(page) if call.target.wants_json() => {
            Reply::new(200, JSON, json::render(&call.root, &page))
        }
        Answer::Page(page) => Reply::new(200, ATOM, Atom::new(&call.root).page(page, random)?),
    })
}

fn read(state: &mut State, target: &Target) -> Result<(Answer, Duration), Refusal> {
    let mut refused = state.behaviour.refused_options.iter();
    if let Some(&(option, status)) = refused.find(|(option, _)| target.option(option).is_some()) {
        return Err(match status {
            400 => Refusal::bad_option(option),
            501 => Refusal::new(501, 0, format!("Опция {option} не поддерживается")),
            _ => Refusal::new(status, -1, "Ошибка при выполнении запроса"),
        });
    }
    if (target.count || target.option("$inlinecount").is_some()) && !state.behaviour.count {
        return Err(Refusal::new(501, 0, "Возможность не поддерживается"));
    }
    let set = query::Set::find(state, &target.set.name)?;
    let answer = match (&target.function, &target.set.arguments) {
        (Some(function), _) => virtual_tables::call(state, &set, &function.name, target)?,
        (None, Some(key)) => query::by_key(state, &set, key, target)?,
        (None, None) => query::run(state, &set, target)?,
    };
    if let Answer::Page(page) = &answer {
        if (state.behaviour.storage_always_fails && page.shape.has_storage())
            || (state.behaviour.storage_fails
                && page.hits.iter().any(|hit| page.shape.shows_storage(hit.view())))
        {
            return Err(Refusal::failure("Ошибка получения значения из хранилища значения"));
        }
        state.stats.cost.rows += page.rows_skipped;
        let values = page.hits.iter().map(|hit| page.shape.values(hit.view()));
        state.stats.cost.values += values.sum::<usize>();
    }
    let mut rows_skipped = 0;
    if let Answer::Page(page) = &answer
        && target.kind() != Request::Nodes
    {
        rows_skipped = page.rows_skipped;
        state.stats.entries_served += page.hits.len();
        state.stats.rows_served += page.hits.iter().map(Hit::rows).sum::<usize>();
        state.stats.rows_skipped += rows_skipped;
    }
    let mut delay = state.behaviour.skip_cost.mul_f64(rows_skipped as f64 / 1000.0);
    if set.holds_record_sets() && target.kind() == Request::Query {
        delay += state.behaviour.record_set_delay;
    }
    Ok((answer, delay))
}

/// The node and message number of a selection or acknowledgement.
fn addressed(state: &State, target: &Target) -> Result<(usize, u64), Refusal> {
    let missing = |name| Refusal::new(400, 12, format!("Не указан параметр {name}"));
    let point = target.option("DataExchangePoint").ok_or_else(|| missing("DataExchangePoint"))?;
    let number = target.number("MessageNo")?.ok_or_else(|| missing("MessageNo"))?;
    Ok((state.node_at(unquoted(point))?, number as u64))
}

fn exchange(state: &State, node: usize, number: u64) -> Exchange {
    Exchange { node: state.nodes[node].code.clone(), number, at: Instant::now() }
}

/// The base is not locked meanwhile, so a service can write to it.
fn call_service(base: &Base, call: &Call) -> Reply {
    let service = base.lock().services.get(&call.target.line).cloned();
    let Some(service) = service else { return Reply::html(404, "404 Not Found") };
    let (status, body) = service(&ServiceCall {
        idempotency_key: call.idempotency_key.clone(),
        content_type: call.content_type.clone(),
        body: call.body.clone(),
    });
    Reply::new(status, TEXT, body)
}
