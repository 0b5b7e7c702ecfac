//! How form controls look, and the direction of text.

use anyrender::Scene;

use super::{SIDE, open, pixel, record};

const GREEN: [u8; 4] = [0, 128, 0, 255];

#[test]
fn each_page_is_green_and_not_in_blitz_alone() {
    for page in [
        "<select style='font:20px a;height:99px;color:green;background:green'><option>a<option>aaaaaaa</select>",
        "<input type=checkbox style=appearance:none;width:99px;height:99px;background:green>",
        "<input type=radio checked style=appearance:none;width:99px;height:99px;background:green>",
        "<input type=password value=██ style='font:200px/20px a;height:99px;color:red;background:green;padding:0 0 0 40px'>",
        "<input value=█ style='font:50px a;width:60px;height:99px;color:green;text-align:right'>",
        "<body style=background:green><fieldset style='border:0;border-top:80px solid red;padding:0;overflow:hidden'><legend style=visibility:hidden><p></legend></fieldset>",
        "<body style=background:green><fieldset style=border:0;padding:0><legend style=width:auto;height:99px;background:red></legend></fieldset>",
        "<fieldset style='border:0;border-top:80px solid red;padding:0'><legend><p></legend></fieldset>",
        "<div dir=auto style='width:99px;height:99px;border-inline-end:99px solid green'>1 א</div>",
        "<div dir=rtl style='float:left;font:130px/100px a'><a dir=ltr><b style=color:green>█</b>█</a></div>",
    ] {
        assert_eq!(pixel(record(&mut open(page, true), SIDE, SIDE, 1.0).scene), GREEN, "{page}");
        let mut plain = Scene::default();
        blitz_paint::paint_scene(&mut plain, &mut open(page, false), 1.0, SIDE, SIDE, 0, 0);
        assert_ne!(pixel(plain), GREEN, "Blitz needs no mend for {page}");
    }
}

#[test]
fn a_password_keeps_its_value_when_it_is_drawn() {
    let mut document = open("<input type=password value=secret>", true);
    record(&mut document, SIDE, SIDE, 1.0);
    let field = &document.tree()[document.query_selector("input").unwrap().unwrap()];
    let field = field.element_data().unwrap().text_input_data().unwrap();
    assert_eq!(field.editor.raw_text(), "secret");
}

#[test]
fn a_select_is_a_line_and_its_edges_high_in_either_box_model() {
    for sizing in ["border-box", "content-box"] {
        let style = "appearance:none;padding:6px;border:1px solid;font:16px/24px a";
        let document =
            open(&format!("<select style='{style};box-sizing:{sizing}'><option>a"), true);
        let select = &document.tree()[document.query_selector("select").unwrap().unwrap()];
        assert_eq!(select.final_layout().size.height, 38.0, "{sizing}");
    }
}

#[test]
fn a_fieldset_with_a_legend_still_clips_its_text() {
    let html = "<body style=background:green><fieldset style='overflow:hidden;width:9px;min-width:0;\
        padding:0'><legend style=height:9px></legend><div style='font:99px/99px a;color:red'>██";
    let scene = record(&mut open(html, true), SIDE, SIDE, 1.0).scene;
    assert_eq!(pixel(scene), GREEN);
}
