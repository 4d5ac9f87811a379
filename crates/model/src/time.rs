//! Instants and durations, in the forms that Terraform reads and people say.

/// Milliseconds: since the Unix epoch for an instant, or the length of a duration.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;

/// A duration as `0.4s`, `12s`, `2m14s` or `1h05m`. Each form is also a valid Terraform `timeout`.
pub fn span(duration: Millis) -> String {
    let duration = duration.max(0);
    let seconds = duration / SECOND;
    match duration {
        ..10_000 if duration % SECOND >= 100 => format!("{seconds}.{}s", duration % SECOND / 100),
        ..MINUTE => format!("{seconds}s"),
        MINUTE..HOUR if seconds % 60 == 0 => format!("{}m", seconds / 60),
        MINUTE..HOUR => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// Reads Go's duration syntax, such as `90s`, `1.5h` or `1m30s`. A bare number other than `0` is not one.
pub fn parse_duration(text: &str) -> Option<Millis> {
    let numeric = |c: char| c.is_ascii_digit() || c == '.';
    let sign = if text.starts_with('-') { -1.0 } else { 1.0 };
    let mut rest = text.strip_prefix(['-', '+']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total = 0.0;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(numeric).unwrap_or(tail.len()));
        let scale = match unit {
            "ns" => 1e-6,
            "us" | "µs" | "μs" => 1e-3,
            "ms" => 1.0,
            "s" => 1e3,
            "m" => 6e4,
            "h" => 3.6e6,
            _ => return None,
        };
        total += number.parse::<f64>().ok()? * scale;
        rest = tail;
        if rest.is_empty() {
            // Go holds nanoseconds in 63 bits and rejects anything longer.
            #[expect(clippy::cast_possible_truncation, reason = "bounded on this line")]
            return (total < 9.223e12).then_some((sign * total) as Millis);
        }
    }
}

/// How long Terraform sleeps after its `failures`-th failed attempt to connect.
pub fn retry_delay(failures: usize) -> Millis {
    (SECOND << failures.saturating_sub(1).min(5)).min(20 * SECOND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_go_reads_them() {
        assert_eq!(parse_duration("1m30s"), Some(90_000));
        assert_eq!(parse_duration("1.5h"), Some(5_400_000));
        assert_eq!(parse_duration("0"), Some(0));
        for bad in ["", "600", "5 m", "5min", "1d", "m", "1m30", "9999999h"] {
            assert_eq!(parse_duration(bad), None, "{bad}");
        }
    }

    #[test]
    fn spans_are_short() {
        let spans = [0, 450, 12_300, 120_000, 134_000, 3_900_000].map(span);
        assert_eq!(spans, ["0s", "0.4s", "12s", "2m", "2m14s", "1h05m"]);
    }

    #[test]
    fn retries_back_off_to_twenty_seconds() {
        assert_eq!([1, 2, 3, 4, 5, 6, 70].map(|n| retry_delay(n) / SECOND), [1, 2, 4, 8, 16, 20, 20]);
    }
}
