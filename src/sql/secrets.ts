/** Keeps secrets out of the lines that an error shows. It works on the text, which may be too broken to parse. */

/** The options whose values are shown. Any other may be a secret, if only one whose key is misspelt. */
const HARMLESS =
  /^(?:connector|path|topic|table-name|types?|bucket.*|merge-engine|(?:.*\.)?format|(?:csv|json|scan|sink|source|table|execution|fields|snapshot|partition)\..*)$/;
/** A quoted key before its value, or a word for a secret with any punctuation. */
const KEY =
  /'([\w.-]+)'\s*=\s*|["'`]?[\w.-]{0,80}(?:password|secret|jaas|token)[\w.-]{0,80}["'`]?\s*[=:]?\s*(?=["'`])/gi;
/** A whole string before the next option. Where the value is none, it is the rest of its line. */
const VALUE = /'(?:[^']|'')*'(?=\s*(?:,\s*(?:'|--|$)|\)\s*(?:;|\*\/|$)|;|$))|.*/my;
const LOGIN_IN_URL = /(?<=:\/\/)[^\s']*(?=@)/g;

const starred = (text: string): string => text.replace(/[^\r\n]/g, '*');

/** The result has the same length and the same lines. */
export function withoutSecrets(text: string): string {
  let shown = '';
  for (const { 0: key, 1: name, index } of text.matchAll(KEY)) {
    const start = index + key.length;
    if (index < shown.length || HARMLESS.test(name ?? '')) continue;
    VALUE.lastIndex = start;
    shown += text.slice(shown.length, start) + starred(VALUE.exec(text)![0]).replace(/^\*(.*)\*$/s, "'$1'");
  }
  return (shown + text.slice(shown.length)).replace(LOGIN_IN_URL, starred);
}
