//! What a canvas's context draws and gives back. The expected values are Chromium's.

use scripting::Limits;

use crate::tab::{Tab, passes, patient};

/// `c` is the context of a 20 by 20 canvas `e`, and `at` reads one of its pixels.
const CANVAS: &str = "<canvas id=e width=20 height=20></canvas><script>
    const c = e.getContext('2d'), at = (x, y) => [...c.getImageData(x, y, 1, 1).data];
    const RED = [255, 0, 0, 255], BLUE = [0, 0, 255, 255], BLACK = [0, 0, 0, 255], CLEAR = [0, 0, 0, 0];
</script>";

fn unsupported(what: &str) -> String {
    format!("the page uses {what}, which is not supported")
}

/// What a script reports with a budget of 1 MiB.
fn with_little_memory(script: &str) -> Vec<String> {
    let limits = Limits { canvases: 1 << 20, ..patient() };
    Tab::limited(&format!("{CANVAS}<script>{script}</script>"), limits).lines()
}

#[test]
fn a_property_keeps_only_valid_values_and_is_saved_and_restored() {
    passes(
        CANVAS,
        r#"const state = () => [c.fillStyle, c.shadowColor, c.lineWidth, c.lineCap, c.font, c.getLineDash(), c.getTransform().e];
        const initial = state();
        c.save();
        Object.assign(c, { fillStyle: 'hsl(0 100% 50%)', shadowColor: '#1234', lineWidth: '3', lineCap: 'round' });
        c.font = 'italic bold 12pt/3 "A b", serif'; c.setLineDash([1]); c.translate(4, 0);
        Object.assign(c, { fillStyle: 'inherit', shadowColor: 'nope', lineWidth: 0, lineCap: 'ROUND', font: '9px' });
        c.setLineDash([-1]); c.translate(NaN, 0);
        same(state(), ['#ff0000', 'rgba(17, 34, 51, 0.267)', 3, 'round', 'italic bold 16px "A b", serif', [1, 1], 4]);
        c.restore(); c.restore();
        same(state(), initial);
        e.style.cssText = 'font-size: 7px; color: blue';
        c.font = '2em serif'; c.fillStyle = 'currentcolor';
        same([c.font, c.fillStyle], ['14px serif', '#0000ff']);"#,
    );
}

#[test]
fn setting_a_size_clears_the_pixels_and_the_state() {
    passes(
        CANVAS,
        "for (const resize of [() => (e.width = 20), () => e.setAttribute('height', '30px'), () => e.removeAttribute('width')]) {
            c.fillStyle = 'red'; c.fillRect(0, 0, 9, 9); resize();
            same([at(1, 1), c.fillStyle], [CLEAR, '#000000']);
        }
        same([e.width, e.height, e.getContext('2d') === c, e.getContext('webgl')], [300, 30, true, null]);",
    );
}

#[test]
fn paths_enclose_what_they_do_in_browsers() {
    passes(
        CANVAS,
        "const inside = (trace, ...point) => (c.beginPath(), trace(), c.isPointInPath(...point));
        same(inside(() => c.arc(0, 0, 9, 0, 2 * Math.PI, true), -5, 0), true);
        same(inside(() => c.arc(0, 0, 9, 1, 1 - 1e-12), -5, 0), false);
        same([5, -5].map(y => inside(() => c.arc(0, 0, 9, 0, Math.PI), 0, y)), [true, false]);
        same([8, 9.5].map(x => inside(() => (c.moveTo(0, 0), c.arcTo(10, 0, 10, 10, 5), c.lineTo(0, 10)), x, 10 - x)), [true, false]);
        same([1, 19].map(x => inside(() => c.roundRect(20, 0, -20, 20, [8, 0]), x, 1)), [true, false]);
        same(inside(() => c.rect(0, 0, 5, 5), 5, 5), true);
        same([c.isPointInStroke(5.4, 2), c.isPointInStroke(2, 2)], [true, false]);
        const ring = new Path2D('M0 0h9v9h-9z oops');
        ring.addPath(ring, { e: 3 });
        c.scale(2, 2);
        same(['nonzero', 'evenodd'].map(rule => c.isPointInPath(ring, 12, 12, rule)), [true, false]);
        throws('IndexSizeError', () => c.arc(0, 0, -1, 0, 1));
        throws('RangeError', () => c.roundRect(0, 0, 1, 1, []));",
    );
}

#[test]
fn a_stroke_takes_its_width_and_dashes_from_the_transform_at_that_time() {
    passes(
        CANVAS,
        "c.moveTo(0, 10); c.lineTo(20, 10); c.scale(4, 4); c.setLineDash([1]); c.stroke();
        same([at(1, 8), at(1, 7), at(5, 10), at(9, 11)], [BLACK, CLEAR, CLEAR, BLACK]);",
    );
}

#[test]
fn a_clip_bounds_clearing_compositing_and_shadows() {
    passes(
        CANVAS,
        "c.fillStyle = 'red'; c.fillRect(0, 0, 20, 20);
        c.moveTo(0, 0); c.lineTo(20, 0); c.lineTo(0, 20); c.clip();
        c.clearRect(0, 0, 20, 20);
        same([at(2, 2), at(18, 18)], [CLEAR, RED]);
        Object.assign(c, { shadowColor: 'blue', shadowOffsetX: 1000 });
        c.fillRect(-1000, 0, 20, 20);
        same([at(2, 2), at(18, 18)], [BLUE, RED]);
        Object.assign(c, { shadowOffsetX: 0, globalCompositeOperation: 'destination-in' });
        c.fillRect(0, 0, 4, 4);
        same([at(2, 2), at(8, 2), at(18, 18)], [BLUE, CLEAR, RED]);",
    );
}

#[test]
fn a_drawing_keeps_its_gradient_and_its_image_as_they_were() {
    passes(
        CANVAS,
        "const gradient = (c.fillStyle = c.createLinearGradient(0, 0, 20, 0));
        gradient.addColorStop(0.5, 'red'); c.fillRect(0, 0, 20, 2);
        gradient.addColorStop(0.5, 'blue'); c.fillRect(0, 2, 20, 2);
        const other = Object.assign(document.createElement('canvas'), { width: 2, height: 2 }).getContext('2d');
        other.fillRect(0, 0, 2, 2);
        c.drawImage(other.canvas, 0, 4);
        c.fillStyle = c.createPattern(other.canvas, 'repeat-x');
        other.fillStyle = 'red'; other.fillRect(0, 0, 1, 1); other.getImageData(0, 0, 1, 1);
        c.translate(0, 10); c.fillRect(0, 0, 20, 9);
        same([at(15, 0), at(5, 2), at(15, 2), at(0, 4), at(14, 10), at(14, 13)], [RED, RED, BLUE, BLACK, BLACK, CLEAR]);
        other.canvas.width = 0;
        throws('InvalidStateError', () => c.drawImage(other.canvas, 0, 0));
        same(other.canvas.toDataURL(), 'data:,');",
    );
}

#[test]
fn pixels_are_put_and_got_whatever_the_state() {
    passes(
        CANVAS,
        "const image = new ImageData(new Uint8ClampedArray([RED, BLUE, BLACK, [255, 0, 0, 51]].flat()), 2);
        c.fillRect(0, 0, 9, 9); c.globalAlpha = 0; c.scale(9, 9);
        c.putImageData(image, -1, 0);
        c.putImageData(image, 10, 10, 1, 0, 9, 1);
        same([at(0, 0), at(0, 1), at(10, 10), at(11, 10), at(11, 11)], [BLUE, [255, 0, 0, 51], CLEAR, BLUE, CLEAR]);
        same([...c.getImageData(1, 1, -2, -1).data], [...CLEAR, ...BLUE]);
        throws('IndexSizeError', () => c.getImageData(0, 0, 0, 1));
        const opaque = document.createElement('canvas').getContext('2d', { alpha: false });
        same([...opaque.getImageData(0, 0, 1, 1).data], BLACK);",
    );
}

#[test]
fn a_canvas_that_was_read_before_it_had_a_context_can_still_be_opaque() {
    passes(
        "<canvas id=e></canvas>",
        "e.toDataURL();
        same([...e.getContext('2d', { alpha: false }).getImageData(0, 0, 1, 1).data], [0, 0, 0, 255])",
    );
}

#[test]
fn text_is_measured_and_drawn_from_its_anchor() {
    passes(
        CANVAS,
        "c.font = '20px monospace';
        const { width, fontBoundingBoxAscent, fontBoundingBoxDescent } = c.measureText('a\\n ');
        same([Math.round(width), fontBoundingBoxAscent, fontBoundingBoxDescent], [36, 19, 5]);
        Object.assign(c, { textAlign: 'right', textBaseline: 'top' });
        c.fillText('███', 20, 10, 9);
        same([at(15, 15), at(9, 15), at(15, 5)], [BLACK, CLEAR, CLEAR]);",
    );
}

#[test]
fn matrices_compose_and_invert() {
    passes(
        "",
        "const matrix = new DOMMatrix('translate(3px, 4px) scale(2)').rotate(90);
        same(`${matrix.inverse()}`, 'matrix(0, -0.5, 0.5, 0, -2, 1.5)');
        same(new DOMPoint(1, 0).matrixTransform(matrix), { x: 3, y: 6, z: 0, w: 1 });
        const solid = matrix.translate(0, 0, 8);
        same([matrix.is2D, solid.is2D, solid.multiply(solid.inverse()).isIdentity], [true, false, true]);
        throws('SyntaxError', () => new DOMMatrix('translate(1em)'));",
    );
}

#[test]
fn a_frame_that_only_draws_leaves_the_document_unchanged() {
    let script = "setInterval(() => { c.clearRect(0, 0, 20, 20); c.fillText('a', 0, 9) }, 16)";
    let mut tab = Tab::open(&format!("{CANVAS}<script>{script}</script>"));
    let before = tab.scripts.revision();
    tab.wait(100);
    assert!(tab.scripts.have_drawn());
    assert_eq!((tab.scripts.revision(), tab.record.borrow().layouts), (before, 0));
    assert_eq!(tab.scripts.changed_canvases(), [tab.find("canvas")]);
    assert_eq!(tab.scripts.changed_canvases(), []);
}

#[test]
fn memory_comes_back_from_paths_patterns_and_pixels_that_are_let_go() {
    let script = "for (let round = 0; round < 20; round++) {
        e.width = e.height = 200; c.fillRect(0, 0, 1, 1);
        c.fillStyle = c.createPattern(e, ''); c.save();
        new Path2D('M0 0' + 'h1'.repeat(1000));
    }";
    assert_eq!(with_little_memory(script), [""; 0]);
}

#[test]
fn a_huge_arc_in_path_data_is_refused_before_it_is_expanded() {
    let reports = with_little_memory("new Path2D('M0 0A1e60 1e60 0 1 1 1e60 9')");
    assert!(matches!(&reports[..], [only] if only.contains("too complex")), "{reports:?}");
}

#[test]
fn what_a_full_clear_or_an_opaque_fill_hides_is_never_rasterised() {
    // The budget has room neither for this canvas's pixels nor for all of its marks.
    let frames = |end: &str| {
        with_little_memory(&format!(
            "e.width = e.height = 600; for (let i = 0; i < 5000; i++) {{ c.strokeRect(1, 1, 9, 9); c.{end} }}"
        ))
    };
    assert_eq!(frames("clearRect(0, 0, 600, 600)"), [""; 0]);
    assert_eq!(frames("fillRect(-1, -1, 1e12, 1e12)"), [""; 0]);
    assert_eq!(frames("clearRect(0, 0, 600, 599)").len(), 1);
}

#[test]
fn what_goes_over_a_limit_is_left_out_and_reported() {
    let memory = "canvases that need more memory than a page has for them";
    let complex = "a drawing on a canvas that is too complex";
    for (script, limit) in [
        ("e.width = e.height = 600; same(e.toDataURL(), 'data:,')", memory),
        ("for (let i = 0; i < 1e4; i++) c.lineTo(i, 0)", memory),
        ("for (let i = 0; i < 1e4; i++) c.save()", memory),
        (
            "e.width = 1e6; c.fillRect(0, 0, 9, 9); same(at(0, 0), CLEAR)",
            "a canvas that is too large",
        ),
        ("c.setLineDash([1e-9]); c.strokeRect(0, 0, 9, 9); same(at(0, 0), CLEAR)", complex),
        ("c.arc(0, 0, 1e30, 0, 7); c.fill()", complex),
        (
            "c.fillStyle = c.createPattern(e, ''); c.scale(1e-9, 1e-9); c.fillRect(0, 0, 1e10, 1e10)",
            complex,
        ),
        ("c.fillText('a'.repeat(1e5), 0, 0)", complex),
        ("c.filter = 'none'; c.filter = 'blur(1px)'", "`filter` in a canvas"),
    ] {
        assert_eq!(with_little_memory(script), [unsupported(limit)], "{script}");
    }
}

#[test]
fn no_numbers_make_drawing_panic() {
    let script = "let seed = 1;
        const pick = list => list[(seed = (seed * 48271) % 2147483647) % list.length];
        const number = () => pick([0, 1, -1, 3, 7.5, 12, 19, 0.3, -9, 25, 1e-9, 1e-300, 5e4, -3e8, 1e20, 1e308, NaN]);
        const numbers = () => Array.from({ length: 8 }, number);
        const methods = `moveTo lineTo quadraticCurveTo bezierCurveTo arcTo arc ellipse rect roundRect closePath beginPath
            fillRect strokeRect clearRect save restore rotate scale translate transform isPointInStroke`.split(/\\s+/);
        const paint = paint => (c.fillStyle = c.strokeStyle = paint);
        const actions = [
            ...methods.map(method => () => c[method](...numbers())),
            ...['fill', 'stroke', 'clip', 'fill', 'stroke'].map(method => () => c[method]()),
            ...['lineWidth', 'miterLimit', 'lineDashOffset', 'shadowBlur', 'shadowOffsetX'].map(name => () => (c[name] = number())),
            () => (c.globalCompositeOperation = pick(['copy', 'xor', 'hue', 'source-over'])),
            () => c.setLineDash([number(), number()]),
            () => c.drawImage(e, ...numbers()),
            () => c[pick(['fillText', 'strokeText'])]('ab', number(), number(), number()),
            () => (c.font = `${number()}px monospace`),
            () => paint(c.createPattern(e, pick(['repeat', 'no-repeat']))).setTransform(new DOMMatrix(numbers().slice(2))),
            () => {
                const gradient = paint(c[`create${pick(['Linear', 'Radial', 'Conic'])}Gradient`](...numbers()));
                for (const color of ['red', 'blue']) gradient.addColorStop(pick([0, 0.5, 1]), color);
            },
        ];
        for (let round = 0; round < 200; round++) {
            c.reset();
            Object.assign(c, { shadowColor: 'red', imageSmoothingQuality: 'high', lineJoin: pick(['round', 'miter']) });
            for (let step = 0; step < 30; step++) try { pick(actions)() } catch {}
            at(0, 0);
        }
        log('done')";
    let lines = Tab::open(&format!("{CANVAS}<script>{script}</script>")).lines();
    assert_eq!(lines.last().map(String::as_str), Some("done"), "{lines:?}");
}
