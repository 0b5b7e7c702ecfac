//! Canvases in the real sandbox: what reaches the picture, and what a script may read back.

use crate::support::{GREEN, Picture, Reply, Scratch, Site, WHITE};

/// A PNG of one green pixel.
fn green_png() -> Vec<u8> {
    let mut file = Vec::new();
    let mut encoder = png::Encoder::new(&mut file, 1, 1);
    encoder.set_color(png::ColorType::Rgba);
    encoder.write_header().unwrap().write_image_data(&GREEN).unwrap();
    file
}

fn image(headers: &str) -> Reply {
    Reply::new(200, format!("Content-Type: image/png{headers}"), green_png())
}

/// A page that runs `script`, the body of an async function, with the context `c` of its canvas.
fn page(script: &str) -> String {
    format!(
        "<body style=margin:0><canvas width=100px height=100><p style=background:red;height:99px>no canvas</canvas><script>
        const c = document.querySelector('canvas').getContext('2d');
        (async () => {{ {script} }})()</script>"
    )
}

/// A page that draws each image, and logs for each whether it can be read back: directly, through a
/// pattern, as the smaller copy that is made to smooth it, and through another canvas that has been
/// cleared since. `images` is a list of properties.
fn reader(images: &str) -> String {
    page(&format!(
        "const fresh = () => document.createElement('canvas').getContext('2d');
        const attempt = read => {{ try {{ return read() && 'read' }} catch (error) {{ return error.name }} }};
        const seen = [];
        for (const properties of {images}) {{
            const image = Object.assign(new Image(), properties);
            if (await image.decode().catch(() => seen.push('broken'))) continue;
            const [direct, patterned, reduced, copy] = [fresh(), fresh(), fresh(), fresh()];
            direct.drawImage(image, 0, 0);
            patterned.strokeStyle = patterned.createPattern(image, 'repeat');
            patterned.strokeText('a', 0, 9);
            reduced.imageSmoothingQuality = 'high';
            reduced.drawImage(image, 0, 0, 0.25, 0.25);
            copy.drawImage(direct.canvas, 0, 0);
            copy.canvas.width = 9;
            const reads = [direct, patterned, reduced, copy].flatMap(it => [() => it.getImageData(0, 0, 1, 1), () => it.canvas.toDataURL()]);
            seen.push([...new Set(reads.map(attempt))].join('+'));
            c.drawImage(image, 0, 0, 100, 100);
        }}
        console.log(`[${{seen}}]`)"
    ))
}

/// Expects the canvas to be green, and this in the console.
#[track_caller]
fn expect(scratch: &Scratch, input: &str, logged: &str) {
    let ran = scratch.try_render(input, &[]);
    ran.succeeds();
    assert!(ran.stderr().contains(logged), "{}", ran.stderr());
    assert_eq!(Picture::read(&scratch.path("out.png")).of_box(), GREEN);
}

#[test]
fn an_image_from_another_origin_taints_a_canvas_unless_cors_shares_it() {
    let (home, other) = (Site::on(1), Site::on(2));
    let own = home.at("/own", image(""));
    let closed = other.at("/closed", image(""));
    let open = other.at("/open", image("\r\nAccess-Control-Allow-Origin: *"));
    let away = home.at("/away", Reply::redirect(&closed));
    let back = other.at("/back", Reply::redirect(&own));
    let html = reader(&format!(
        "[{{ src: '{own}' }}, {{ src: '{open}', crossOrigin: '' }}, {{ src: '{closed}', crossOrigin: '' }},
        ...['{open}', '{closed}', '{away}', '{back}'].map(src => ({{ src }}))]"
    ));
    let logged = "[read,read,broken,SecurityError,SecurityError,SecurityError,SecurityError]";
    expect(&Scratch::new(), &home.at("/", Reply::html(html)), logged);
}

#[test]
fn a_font_from_another_origin_is_drawn_and_taints_a_canvas_unless_cors_shares_it() {
    let font = |headers| {
        Reply::new(200, format!("Content-Type: font/ttf{headers}"), dejavu::sans_mono::bold())
    };
    let (home, other) = (Site::on(1), Site::on(2));
    let closed = other.at("/closed", font(""));
    let urls = [
        home.at("/own", font("")),
        other.at("/open", font("\r\nAccess-Control-Allow-Origin: *")),
        home.at("/away", Reply::redirect(&closed)),
        closed,
    ];
    let faces = String::from_iter(urls.iter().enumerate().map(|(n, url)| {
        format!("<style>@font-face{{font-family:f{n};src:url({url})}}</style><i style=float:right;font-family:f{n}>i</i>")
    }));
    let html = page(
        "await new Promise(resolve => onload = resolve);
        const seen = ['f0', 'f1', 'f2', 'f3', 'serif'].map(family => {
            const it = document.createElement('canvas').getContext('2d');
            it.font = `100px ${family}`;
            it.fillText('i', 0, 99);
            const face = it.measureText('i').width > 50 ? 'web' : 'other';
            try { return it.getImageData(0, 0, 1, 1) && `${face} read` } catch (error) { return `${face} ${error.name}` }
        });
        c.fillStyle = 'green';
        c.fillRect(0, 0, 100, 100);
        console.log(`[${seen}]`)",
    );
    let logged = "[web read,web read,web SecurityError,web SecurityError,other read]";
    expect(&Scratch::new(), &home.at("/", Reply::html(faces + &html)), logged);
}

#[test]
fn a_local_file_taints_a_canvas_and_a_data_url_does_not() {
    let scratch = Scratch::new();
    scratch.write("a.png", green_png());
    let images =
        "[{ src: c.canvas.toDataURL() }, { src: 'a.png' }, { src: 'a.png', crossOrigin: '' }]";
    scratch.write("page.html", reader(images));
    expect(&scratch, "page.html", "[read,SecurityError,SecurityError]");
}

#[test]
fn the_last_frame_of_an_animation_is_shown_with_a_pixel_for_each_of_the_pictures() {
    let html = page(
        "c.canvas.style.width = '100px';
        c.canvas.width = c.canvas.height = 100 * devicePixelRatio;
        c.fillStyle = 'green';
        for (let frame = 0; frame <= 60; frame++) {
            await new Promise(requestAnimationFrame);
            c.clearRect(0, 0, 200, 200);
            c.fillRect(frame, 0, 1, 200);
        }",
    );
    let url = Site::on(1).at("/", Reply::html(html));
    let picture = Scratch::new().render(&url, &["--scale", "2", "--fail"]);
    assert_eq!([59, 60, 61].map(|x| picture.at(x, 100)), [WHITE, GREEN, WHITE]);
}
