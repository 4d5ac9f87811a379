//! The manual page: one page for every subcommand, where clap's own would refer to a page for each.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_mangen::Man;

use crate::arguments::Arguments;

pub fn page() -> io::Result<String> {
    let mut program = Arguments::command().disable_help_subcommand(true);
    program.build();
    let (whole, mut page) = (Man::new(program.clone()), Vec::new());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    let standing_in = program.get_after_help().map(ToString::to_string).unwrap_or_default();
    writeln!(page, ".SH DESCRIPTION\n.nf\n{}\n.fi", standing_in.replace('-', r"\-"))?;
    for command in program.get_subcommands().filter(|command| !command.is_hide_set()) {
        let (part, mut sections) = (Man::new(command.clone()), Vec::new());
        part.render_synopsis_section(&mut sections)?;
        part.render_description_section(&mut sections)?;
        part.render_options_section(&mut sections)?;
        writeln!(page, ".SH {}", command.get_name().to_uppercase())?;
        for line in String::from_utf8_lossy(&sections).lines() {
            writeln!(page, "{}", if line.starts_with(".SH") { ".PP" } else { line })?;
        }
    }
    Ok(String::from_utf8_lossy(&page).into_owned())
}
