//! The nodes of an exchange plan.

use std::sync::Arc;

use futures::{StreamExt, TryStreamExt};
use onecdc_core::{
    Column, ColumnType, Entry, Error, Kind, MessageNo, Node, NodeName, Object, Result, Shape,
    Table, Value,
};

use crate::Client;
use crate::address::Resource;
use crate::reply::{AtomReply, into_entry};

/// A node's standard properties. Declaring them here spares each poll the need for `$metadata`.
const PROPERTIES: [(&str, ColumnType); 6] = [
    ("Ref_Key", ColumnType::Uuid),
    ("Code", ColumnType::Text),
    ("Description", ColumnType::Text),
    ("SentNo", ColumnType::Int64),
    ("ReceivedNo", ColumnType::Int64),
    ("ThisNode", ColumnType::Boolean),
];

impl Client {
    /// The nodes of an exchange plan.
    pub async fn nodes(&self, plan: &str) -> Result<Vec<Node>> {
        let plan = NodeName::new(plan, "").plan;
        let set = format!("ExchangePlan_{plan}");
        let columns = PROPERTIES.iter().map(|&(name, kind)| Column::new(name, kind)).collect();
        let object = Object::new(Shape::Item, Table::new(&set, columns, vec![0], vec![0]));
        let read = async {
            let response = self.0.http.get(&Resource::new(&set)).await?;
            let reply = AtomReply::begin(self, response).await?;
            let entries = reply.changes_of(Arc::new(object)).map(|change| into_entry(change?));
            let entries: Vec<_> = entries.try_collect().await?;
            entries.iter().map(|entry| node(&plan, entry)).collect::<Result<_>>()
        };
        read.await.map_err(|error| error.within(&set))
    }

    /// Makes a node, and reads it back. 1C registers changes for it from then on.
    pub async fn create_node(&self, plan: &str, code: &str, description: &str) -> Result<Node> {
        let set = format!("ExchangePlan_{}", NodeName::new(plan, "").plan);
        let fields = [("Code", code), ("Description", description)];
        let fields =
            fields.map(|(name, text)| (name.to_owned(), text.into())).into_iter().collect();
        let key = self.create(&set, &fields).await?;
        let node = self.find_node(&NodeName::new(plan, &key.to_string())).await?;
        if node.code != code {
            let message = format!("1C made the node {key}, but gave it the code {:?}", node.code);
            return Err(Error::new(Kind::Rejected, message)
                .with_remedy("Name it by that code or by its key, or correct the code in 1C"));
        }
        Ok(node)
    }

    pub(crate) async fn find_node(&self, name: &NodeName) -> Result<Node> {
        let nodes = self.nodes(&name.plan).await?;
        let is_meant = |node: &&Node| name.means(node.key, &node.code);
        let problem = match nodes.iter().filter(is_meant).collect::<Vec<_>>()[..] {
            [node] if node.is_own => format!("keeps {} for the base itself", name.node),
            [node] => return Ok(node.clone()),
            [] if name.node.is_empty() => "was given with no node".to_owned(),
            [] => format!("has no node {}", name.node),
            _ => format!("has several nodes with the code {}", name.node),
        };
        let describe = |n: &Node| format!("{} (code {:?}, {:?})", n.key, n.code, n.description);
        let listing =
            nodes.iter().filter(|node| !node.is_own).map(describe).collect::<Vec<_>>().join("; ");
        let error = Error::new(Kind::Config, format!("the plan {} {problem}", name.plan));
        Err(error.with_remedy(match listing.as_str() {
            "" => "Create a node for onecdc in 1C".to_owned(),
            _ => format!("Name one of these, other than the base's own: {listing}"),
        }))
    }
}

fn node(plan: &str, entry: &Entry) -> Result<Node> {
    let text = |name| entry.get(name).map(Value::to_string).unwrap_or_default();
    let (Some(&Value::Uuid(key)), Some(&Value::Integer(received))) =
        (entry.get("Ref_Key"), entry.get("ReceivedNo"))
    else {
        return Err(Error::new(Kind::Rejected, format!("{} has no ReceivedNo", entry.key)));
    };
    let mut node = Node::new(plan, key);
    (node.code, node.description) = (text("Code"), text("Description"));
    node.sent_no = MessageNo(text("SentNo").parse().unwrap_or(0));
    node.is_own = entry.get("ThisNode") == Some(&true.into());
    node.received_no = MessageNo(received);
    Ok(node)
}
