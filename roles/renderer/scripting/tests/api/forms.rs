//! Forms, their controls, and tables.

use contracts::Body;

use crate::tab::{Tab, passes};

const FORM: &str = "<form id=f><input name=a value=1 required><input name=off disabled>\
    <input type=radio name=r value=x checked><input type=radio name=r value=y><input type=checkbox name=c>\
    <select name=s><option>p<option>q</select><textarea name=t>u</textarea><button name=b value=go></button></form>";

#[test]
fn a_form_gives_its_present_values_and_resets_to_its_defaults() {
    passes(
        FORM,
        "const values = button => `${new URLSearchParams(new FormData(f, button))}`, { a, c, s, t, b } = f.elements;
        same(values(), 'a=1&r=x&s=p&t=u');
        a.value = ''; f.elements[3].click(); c.checked = true; s.value = 'q'; t.value = 'v';
        same([values(b), a.defaultValue, c.defaultChecked], ['a=&r=y&c=on&s=q&t=v&b=go', '1', false]);
        same([f.checkValidity(), a.validity.valueMissing], [false, true]);
        a.defaultValue = '2'; f.reset();
        same([values(), f.checkValidity()], ['a=2&r=x&s=p&t=u', true])",
    );
}

#[test]
fn a_reset_keeps_a_value_that_no_user_can_edit() {
    passes(
        "<form id=f><input id=h type=hidden><input id=c type=checkbox><input id=t></form>",
        "h.value = c.value = t.value = 'x'; f.reset();
        same([h.value, c.value, t.value, h.defaultValue], ['x', 'x', '', 'x'])",
    );
}

#[test]
fn a_control_or_a_form_may_be_named_like_an_index_or_a_method_of_an_array() {
    passes(
        "<form id=f name=filter><input name=sort value=a><input id=9 name=length><input name=find>\
        <input type=radio name=map value=b><input type=radio name=map value=c checked></form>",
        "const { elements } = f;
        same([elements.length, elements.sort.value, elements.map.value, elements.namedItem('9').name], [5, 'a', 'c', 'length']);
        same([f.checkValidity(), `${new URLSearchParams(new FormData(f))}`], [true, 'sort=a&length=&find=&map=c']);
        same(document.forms.filter, f)",
    );
}

#[test]
fn a_control_belongs_only_to_the_form_that_it_names() {
    passes(
        "<form id=f><input name=a><input name=b form=g><input name=c form=f></form><form id=g></form>",
        "same([f, g].map(form => [...new FormData(form).keys()]), [['a', 'c'], ['b']])",
    );
}

#[test]
fn a_pattern_knows_unicode_and_is_ignored_if_it_is_not_valid() {
    passes(
        r"<input pattern=\p{L}+ value=é><input pattern=\p{L}+ value=1><input pattern=( value=a>",
        "same(document.querySelectorAll('input').map(it => it.checkValidity()), [true, false, true])",
    );
}

#[test]
fn a_progress_bar_and_a_meter_keep_their_fractions() {
    passes(
        "<progress id=p></progress><meter id=m min=0.25 max=0.75></meter>",
        "p.value += 0.25; p.value += 0.25; same([p.value, p.max, m.min, m.max], [0.5, 1, 0.25, 0.75])",
    );
}

#[test]
fn a_select_is_changed_through_its_options() {
    passes(
        "<select id=s><option>a<option>b</select>",
        "same([s.options[0].selected, s.selectedIndex, s.type], [true, 0, 'select-one']);
        s.add(new Option('c', 'C', false, true), 0); s.options[3] = new Option('d'); s.remove(1);
        same([s.value, s.options.map(it => it.text), s.options[2].index], ['C', ['c', 'b', 'd'], 2]);
        s.options.length = 0; same([s.innerHTML, s.selectedIndex], ['', -1])",
    );
}

#[test]
fn a_table_makes_and_counts_its_parts() {
    passes(
        "<table id=t></table>",
        "const row = t.insertRow(), cell = row.insertCell(); row.insertCell(0).colSpan = 2;
        t.createTHead().insertRow(); t.insertRow(1); t.deleteRow(1);
        same(t.innerHTML, '<thead><tr></tr></thead><tbody><tr><td colspan=\"2\"></td><td></td></tr></tbody>');
        same([t.rows.length, row.rowIndex, row.sectionRowIndex, cell.cellIndex, cell.colSpan], [2, 1, 0, 1, 1]);
        same(cell instanceof HTMLTableCellElement, true); throws('IndexSizeError', () => t.insertRow(5))",
    );
}

#[test]
fn form_data_is_sent_in_parts() {
    let mut tab = Tab::open(
        r#"<script>const body = new FormData(); body.append('a"', 'é\n'); body.set('f', new Blob(['x']), 'n');
        fetch(new Request('a', { method: 'POST', body }))</script>"#,
    );
    let request = tab.serve("a", 200, "");
    let kind = request.headers["content-type"].to_str().unwrap();
    let boundary = kind.strip_prefix("multipart/form-data; boundary=").unwrap();
    let head = format!("--{boundary}\r\nContent-Disposition: form-data; name=");
    let wanted = format!(
        "{head}\"a%22\"\r\n\r\né\r\n\r\n{head}\"f\"; filename=\"n\"\r\n\
        Content-Type: application/octet-stream\r\n\r\nx\r\n--{boundary}--\r\n"
    );
    assert!(matches!(&request.body, Some(Body::Inline(bytes)) if bytes == wanted.as_bytes()));
}
