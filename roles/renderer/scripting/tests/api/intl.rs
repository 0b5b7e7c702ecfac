//! `Intl` and local time. The texts that are expected are Chromium's.

use crate::tab::{Tab, passes};

#[test]
fn numbers_are_rounded_grouped_and_signed() {
    passes(
        "",
        "for (const [locale, options, number, wanted] of [
            ['de-DE', {}, -1234567.8916, '-1.234.567,892'],
            ['en-IN', {}, 12345678n, '1,23,45,678'],
            ['ar-EG', {}, 1234.5, '١٬٢٣٤٫٥'],
            ['es', {}, 1234, '1234'],
            ['es', { useGrouping: true }, 1234, '1.234'],
            ['en', {}, 1e21, '1,000,000,000,000,000,000,000'],
            ['en', { maximumFractionDigits: 2 }, 1.005, '1.01'],
            ['en', { minimumSignificantDigits: 3, minimumIntegerDigits: 2 }, 1, '01.00'],
            ['en', { maximumFractionDigits: 0, signDisplay: 'exceptZero' }, -0.4, '0'],
            ['en', { maximumFractionDigits: 0, roundingMode: 'halfEven' }, 2.5, '2'],
            ['tr', { style: 'percent', signDisplay: 'always' }, 0.256, '+%26'],
            ['en', { notation: 'compact' }, 1234, '1.2K'],
            ['en', { notation: 'compact' }, 999999, '1M'],
            ['de', { notation: 'compact', compactDisplay: 'long' }, 2e6, '2 Millionen'],
            ['sv', { notation: 'engineering' }, 0.012, '12×10^−3'],
            ['ru', {}, NaN, 'не\\xa0число'],
        ]) same(number.toLocaleString(locale, options), wanted);
        throws('RangeError', () => Intl.NumberFormat('en_US'));
        throws('RangeError', () => Intl.NumberFormat('en', { minimumFractionDigits: 3, maximumFractionDigits: 1 }));",
    );
}

#[test]
fn money_has_its_locales_symbol_and_pattern() {
    passes(
        "",
        "const money = (locale, currency, more) => Intl.NumberFormat(locale, { style: 'currency', currency, ...more });
        for (const [format, wanted] of [
            [money('en-US', 'usd'), '-$1,234.53'],
            [money('en-US', 'JPY'), '-¥1,235'],
            [money('en-US', 'CHF', { roundingIncrement: 5 }), '-CHF 1,234.55'],
            [money('en-US', 'CAD', { currencyDisplay: 'narrowSymbol', currencySign: 'accounting' }), '($1,234.53)'],
            [money('en-US', 'EUR', { notation: 'compact' }), '-€1.2K'],
            [money('en-AU', 'USD'), '-USD 1,234.53'],
            [money('en-ZA', 'CHF'), '-CHF 1 234,53'],
            [money('de-DE', 'EUR'), '-1.234,53 €'],
            [money('de-AT', 'EUR'), '-€ 1.234,53'],
        ]) same(format.format(-1234.53), wanted.replaceAll(' ', '\\xa0'));
        same(money('nl', 'EUR', { signDisplay: 'always' }).formatToParts(1234).map(it => `${it.type}:${it.value}`).join(),
            'currency:€,literal:\\xa0,plusSign:+,integer:1,group:.,integer:234,decimal:,,fraction:00');
        throws('TypeError', () => money('en'));",
    );
}

#[test]
fn a_date_has_the_fields_and_widths_that_are_asked_for() {
    passes(
        "",
        "const date = new Date('2024-03-05T00:07:09.120Z'), n = 'numeric', two = '2-digit';
        for (const [locale, options, wanted] of [
            ['de', {}, '5.3.2024'],
            ['en-GB', {}, '05/03/2024'],
            ['de', { year: two, month: two, day: two }, '05.03.24'],
            ['ru', { month: 'long' }, 'март'],
            ['ru', { month: 'long', day: n }, '5 марта'],
            ['el', { month: 'long', day: n }, '5 Μαρτίου'],
            ['ja', { dateStyle: 'full' }, '2024年3月5日火曜日'],
            ['en', { dateStyle: 'long', timeStyle: 'long' }, 'March 5, 2024 at 12:07:09 AM UTC'],
            ['en', { weekday: 'short', hour: n, minute: two, hour12: false }, 'Tue 00:07'],
            ['en', { minute: two, second: two, fractionalSecondDigits: 2 }, '07:09.12'],
            ['en', { timeZone: 'America/New_York', timeZoneName: 'short' }, '3/4/2024, EST'],
            ['en', { timeZone: 'Europe/London', timeZoneName: 'short' }, '3/5/2024, GMT'],
            ['en', { timeZone: 'Asia/Tokyo', timeStyle: 'full' }, '9:07:09 AM Japan Standard Time'],
            ['en', { timeZone: '+05:30', hour: n, timeZoneName: 'longOffset' }, '5 AM GMT+05:30'],
        ]) same(Intl.DateTimeFormat(locale, options).format(date), wanted);
        const format = Intl.DateTimeFormat('en', { hour: n, timeZone: 'us/eastern' });
        same(format.formatToParts(date).map(it => it.type), ['hour', 'literal', 'dayPeriod']);
        same(format.resolvedOptions(), { locale: 'en', calendar: 'gregory', numberingSystem: 'latn',
            timeZone: 'America/New_York', hourCycle: 'h12', hour12: true, hour: n });
        throws('RangeError', () => format.format(NaN));
        throws('RangeError', () => Intl.DateTimeFormat('en', { timeZone: 'Europe/Atlantis' }));
        throws('TypeError', () => date.toLocaleDateString('en', { timeStyle: 'short' }));",
    );
}

#[test]
fn local_time_follows_the_zone_across_its_changes() {
    let tab = Tab::abroad(
        "<script>const date = new Date(2024, 6, 4, 10);
        same(`${date}`, 'Thu Jul 04 2024 10:00:00 GMT-0400 (Eastern Daylight Time)');
        for (const text of [`${date}`, '2024-07-04T10:00', '2024-07-04 10:00', 'July 4, 2024 9:00 AM EST'])
            same([text, new Date(text).toJSON()], [text, '2024-07-04T14:00:00.000Z']);
        same([new Date('2024-07-04').getDate(), date.getTimezoneOffset()], [3, 240]);
        date.setMonth(0);
        same([date.toJSON(), date.getHours(), date.getTimezoneOffset()], ['2024-01-04T15:00:00.000Z', 10, 300]);
        const [skipped, repeated] = [new Date(2024, 2, 10, 2, 30), new Date(2024, 10, 3, 1, 30)];
        same([skipped.getHours(), repeated.getTimezoneOffset()], [3, 240]);
        same([`${new Date(NaN, 1).getHours()}`, new Date(NaN).toLocaleString()], ['NaN', 'Invalid Date']);
        log(navigator.languages, Intl.DateTimeFormat().resolvedOptions().timeZone, date.toLocaleString())</script>",
        "en-GB",
        "America/New_York",
    );
    assert_eq!(tab.lines(), [r#"["en-GB"] America/New_York 04/01/2024, 10:00:00"#]);
}

#[test]
fn text_is_sorted_split_and_cased_by_locale() {
    passes(
        "",
        "const sorted = (...how) => ['z', 'ä', 'B', 'a10', 'a9'].sort((a, b) => a.localeCompare(b, ...how)).join(' ');
        same([sorted(), sorted('sv'), sorted('en', { numeric: true })], ['ä a10 a9 B z', 'a10 a9 B z ä', 'ä a9 a10 B z']);
        same(Intl.Collator('en', { sensitivity: 'base' }).compare('É', 'e'), 0);
        same([...new Intl.Segmenter().segment('a👍🏽b')].map(it => it.index), [0, 1, 5]);
        same([...new Intl.Segmenter('en', { granularity: 'word' }).segment('it\\'s so')].map(it => it.isWordLike),
            [true, false, true]);
        same(['i'.toLocaleUpperCase('tr'), [1.5, null].toLocaleString('de')], ['İ', '1,5,']);",
    );
}

#[test]
fn phrases_agree_with_their_numbers() {
    passes(
        "",
        "same([1, 2, 5, 1.5].map(n => new Intl.PluralRules('pl').select(n)), ['one', 'few', 'many', 'other']);
        same(new Intl.PluralRules('en', { type: 'ordinal' }).select(22), 'two');
        const relative = new Intl.RelativeTimeFormat('en', { numeric: 'auto' });
        same([-1, -0, 1000].map(n => relative.format(n, 'days')), ['yesterday', 'today', 'in 1,000 days']);
        same(new Intl.ListFormat('es', { type: 'disjunction' }).format(['a', 'b', 'ocho']), 'a, b u ocho');",
    );
}

#[test]
fn a_tag_is_made_canonical_and_taken_apart() {
    passes(
        "",
        "same(Intl.getCanonicalLocales(['EN-us', 'iw', 'he']), ['en-US', 'he']);
        same(Intl.NumberFormat.supportedLocalesOf(['xx', 'de-BE']), ['de-BE']);
        const locale = new Intl.Locale('zh-TW-u-kn', { hourCycle: 'h12' });
        same([`${locale.maximize()}`, locale.region, locale.numeric], ['zh-Hant-TW-u-hc-h12-kn', 'TW', true]);
        same(new Intl.Locale('he').getWeekInfo(), { firstDay: 7, weekend: [5, 6] });",
    );
}

#[test]
fn what_intl_cannot_honour_is_reported() {
    for (script, what) in [
        ("(1).toLocaleString('cy')", r#"Intl's locale "cy""#),
        ("(1).toLocaleString('en', { style: 'unit', unit: 'byte' })", r#"Intl's style "unit""#),
        ("(1).toLocaleString('en-u-nu-thai')", r#"Intl's numberingSystem "thai""#),
        ("new Date().toLocaleDateString('th')", r#"Intl's calendar "buddhist""#),
        (
            "Intl.DateTimeFormat('en', { year: 'numeric', day: 'numeric' })",
            "Intl.DateTimeFormat with only year and day",
        ),
        (
            "new Intl.RelativeTimeFormat('en', { style: 'short' })",
            "a short or narrow Intl.RelativeTimeFormat",
        ),
    ] {
        let tab = Tab::open(&format!("<script>{script}</script>"));
        assert_eq!(tab.lines(), [format!("the page uses {what}, which is not supported")]);
    }
}

#[test]
fn an_oversized_value_is_a_range_error() {
    passes(
        "",
        "throws('RangeError', () => Intl.NumberFormat().format('9'.repeat(1e5)));
        throws('RangeError', () => Intl.getCanonicalLocales('en' + '-abcde'.repeat(1e4)));
        throws('RangeError', () => new Intl.ListFormat().format(Array(100).fill('a'.repeat(1 << 20))));",
    );
}

#[test]
fn a_tag_such_as_default_stands_for_the_users_locale() {
    let script = "<script>log(new Date(0).toLocaleString('default', { month: 'long' }),
        1.5.toLocaleString(['default', 'en']), 'i'.toLocaleUpperCase('default'),
        Intl.getCanonicalLocales('Default'), Intl.Collator.supportedLocalesOf('default'))</script>";
    assert_eq!(Tab::abroad(script, "de-DE", "UTC").lines(), [r#"Januar 1.5 I ["default"] []"#]);
}
