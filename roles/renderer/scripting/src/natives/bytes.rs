//! Text encodings and random numbers.

use std::cell::RefCell;
use std::rc::Rc;

use encoding_rs::{Decoder, DecoderResult, Encoding};
use rquickjs::{ArrayBuffer, Function, Object};

use super::{Bytes, Refusal, Text, attempt, define};
use crate::page::Page;

/// Random bytes in one call, as in browsers.
const MAX_RANDOM: usize = 1 << 16;

pub(super) fn define<'js>(native: &Object<'js>, page: &Rc<Page>) -> rquickjs::Result<()> {
    define!(native, ctx, page, {
        fn encode(text: Text) {
            ArrayBuffer::new_copy(ctx.clone(), text.as_bytes())?
        }
        fn encodingName(label: Text) {
            Encoding::for_label_no_replacement(label.as_bytes()).map(Encoding::name)
        }
        // Gives a function that decodes one stream, a part at a time.
        fn decoder(label: Text, is_fatal: bool, keeps_bom: bool) {
            let encoding = Encoding::for_label_no_replacement(label.as_bytes());
            let encoding = encoding.ok_or(Refusal::Type("it is not an encoding".into()))?;
            let decoder = RefCell::new(match keeps_bom {
                true => encoding.new_decoder_without_bom_handling(),
                false => encoding.new_decoder_with_bom_removal(),
            });
            let page = page.clone();
            let decode_part = move |ctx: rquickjs::Ctx<'js>, part: Bytes, is_last: bool| {
                attempt(&ctx, &page, || {
                    decode(&mut decoder.borrow_mut(), &part.0, is_fatal, is_last)
                })
            };
            Function::new(ctx.clone(), decode_part)?
        }
        fn randomBytes(count: usize) {
            if count > MAX_RANDOM {
                return Err(Refusal::Dom("QuotaExceededError", "that is too many bytes".into()));
            }
            let mut bytes = vec![0; count];
            getrandom::fill(&mut bytes)
                .map_err(|it| Refusal::Dom("OperationError", it.to_string()))?;
            ArrayBuffer::new_copy(ctx.clone(), bytes)?
        }
    });
    Ok(())
}

fn decode(
    decoder: &mut Decoder,
    bytes: &[u8],
    is_fatal: bool,
    is_last: bool,
) -> Result<String, Refusal> {
    let invalid = || Refusal::Type("the bytes are not valid in their encoding".into());
    let mut text =
        String::with_capacity(decoder.max_utf8_buffer_length(bytes.len()).ok_or_else(invalid)?);
    let is_valid = match is_fatal {
        true => {
            let (result, _) =
                decoder.decode_to_string_without_replacement(bytes, &mut text, is_last);
            result == DecoderResult::InputEmpty
        }
        false => decoder.decode_to_string(bytes, &mut text, is_last).1 == bytes.len(),
    };
    // A decoder that has ended would panic if it were used again.
    if is_last {
        *decoder = decoder.encoding().new_decoder();
    }
    is_valid.then_some(text).ok_or_else(invalid)
}
