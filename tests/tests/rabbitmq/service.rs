use std::sync::{Arc, Mutex};

use lapin::BasicProperties;
use onecdc_sim::{Fault, Request, Times};
use onecdc_tests::wait_until;

use crate::bus::{Bus, dead_messages};

#[tokio::test]
async fn a_service_gets_each_body_in_order_with_the_same_key_on_a_repeat() {
    let Some(bus) = Bus::new().await else { return };
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = calls.clone();
    bus.stand.base.serve("hs/orders", move |call| {
        let body = String::from_utf8(call.body.to_vec()).unwrap();
        let reply = if body == "0" { (422, "Нет такого склада") } else { (200, "") };
        seen.lock().unwrap().push((call.idempotency_key.clone().unwrap(), body));
        (reply.0, reply.1.to_owned())
    });
    bus.stand.base.inject(Request::Service, Times::Once, Fault::DropAfter);
    let identified = |id: &str| BasicProperties::default().with_message_id(id.into());
    let messages = [("1", identified("one")), ("0", identified("bad")), ("{}", Default::default())];
    bus.client.publish("", &bus.name, messages).await;

    let onecdc = bus.with_inbox("http_service = 'hs/orders'\nsettle = '1s'");
    let _process = onecdc.spawn(&["run"]);
    wait_until("four calls", async || calls.lock().unwrap().len() == 4).await;
    let sha256 = "44136fa355b3678a1146ad16f7e8649e94fb4fc21fe77e8310c060f61caaff8a";
    let expected = [("one", "1"), ("one", "1"), ("bad", "0"), (sha256, "{}")];
    assert_eq!(*calls.lock().unwrap(), expected.map(|(key, body)| (key.into(), body.into())));
    let dead = dead_messages(&onecdc).await;
    assert!(dead.len() == 1 && dead[0]["cause"].to_string().contains("Нет такого склада"));
}

#[tokio::test]
async fn a_404_for_one_message_does_not_stop_the_rest_for_ever() {
    let Some(bus) = Bus::new().await else { return };
    let taken = Arc::new(Mutex::new(0));
    let count = taken.clone();
    bus.stand.base.serve("hs/orders", move |call| match &call.body[..] {
        b"0" => (404, "Нет такого клиента".to_owned()),
        _ => {
            *count.lock().unwrap() += 1;
            (200, String::new())
        }
    });
    bus.client.publish("", &bus.name, ["0", "1"].map(|body| (body, Default::default()))).await;
    let onecdc = bus.with_inbox("http_service = 'hs/orders'\nattempts = 2");
    let _process = onecdc.spawn(&["run"]);
    wait_until("the second message", async || *taken.lock().unwrap() == 1).await;
    assert_eq!(dead_messages(&onecdc).await.len(), 1);
}

#[tokio::test]
async fn a_409_uses_an_attempt_only_while_the_base_is_up() {
    let Some(bus) = Bus::new().await else { return };
    let base = &bus.stand.base;
    base.serve("hs/orders", |_| (409, "Заказ уже в работе".to_owned()));
    for request in [Request::Service, Request::Query] {
        base.inject(request, Times::Once, Fault::conflict("Сервер не обнаружен"));
    }
    bus.client.send(&bus.name, ["1"]).await;
    let onecdc = bus.with_inbox("http_service = 'hs/orders'\nattempts = 1");
    let process = onecdc.spawn(&["run"]);
    process.wait_for_log("a message went to").await;
    let dead = dead_messages(&onecdc).await;
    assert!(dead[0]["cause"].to_string().contains("Заказ уже в работе"), "{dead:?}");
}
