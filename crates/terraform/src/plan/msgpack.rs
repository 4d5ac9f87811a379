//! A plan's MessagePack values as JSON, without the provider's schema.

use rmpv::ValueRef;
use serde_json::Value;

/// The library counts two for each level, so this is a little under the JSON parser's 128 levels.
const DEPTH_LIMIT: usize = 240;
/// Of one resource's values, which can take sixty times as much once decoded.
const SIZE_LIMIT: usize = 16 << 20;

pub fn decode(mut bytes: &[u8]) -> Option<Value> {
    if bytes.len() > SIZE_LIMIT {
        return None;
    }
    rmpv::decode::read_value_ref_with_max_depth(&mut bytes, DEPTH_LIMIT).ok().map(|value| convert(&value))
}

fn convert(value: &ValueRef) -> Value {
    match value {
        ValueRef::Nil | ValueRef::Binary(_) => Value::Null,
        ValueRef::Boolean(flag) => (*flag).into(),
        ValueRef::Integer(number) => number.as_i64().map_or_else(|| number.as_u64().into(), Value::from),
        ValueRef::F32(number) => (*number).into(),
        ValueRef::F64(number) => (*number).into(),
        ValueRef::String(text) => text.as_str().into(),
        ValueRef::Array(items) => match items.as_slice() {
            // Where the schema allows any type, the type comes first. Nothing else is binary.
            [ValueRef::Binary(_), value] => convert(value),
            items => items.iter().map(convert).collect(),
        },
        ValueRef::Map(fields) => {
            let named = fields.iter().filter_map(|(key, field)| match key {
                ValueRef::String(name) => Some((name.as_str()?, convert(field))),
                _ => None,
            });
            named.collect()
        }
        ValueRef::Ext(..) => super::unknown(),
    }
}
