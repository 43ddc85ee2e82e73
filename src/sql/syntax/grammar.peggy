// Flink's dialect of SQL. It yields the tree of tree.ts. Every token takes the space after it.
// A name in capitals is a keyword, whose rule grammar.js adds.
{{
import { refuse, unsupported } from '../errors.js';
import { isNiladic, isReserved, namedType, timeUnit } from './words.js';
}}

{
  const here = () => ({ source: options.source, offset: offset() });
  const node = (kind, fields) => ({ kind, at: here(), ...fields });
  const call = (name, args, at = here()) => ({ kind: 'call', at, name, args: args.filter((arg) => arg !== null) });
  const symbol = (...words) => node('symbol', { word: words.filter(Boolean).join(' ') });
  const negated = (not, value) => (not ? call('NOT', [value], value.at) : value);
  /** Each of `tail` is a function that takes what stands to its left. */
  const chain = (head, tail) => tail.reduce((left, extend) => extend(left), head);
  const infix = (name, right) => { const at = here(); return (left) => call(name, [left, right], at); };
  const no = (what, advice) => unsupported(here(), what, advice);
  const selectAll = (from) => node('select', { isDistinct: false, items: [{ value: node('star', { parts: [] }), alias: null }],
    from, where: null, groupBy: null, having: null, windows: [], qualify: null });
  const setOperation = (kind, all, right) => { const at = here(); return (left) => ({ kind, at, isAll: all === 'ALL', left, right }); };
  const join = (type, right, condition) => { const at = here();
    return (left) => ({ kind: 'join', at, type, left, right, on: null, using: null, ...condition }); };
  const valuesOf = (value) => (value.kind === 'call' && value.name === 'ROW' ? value.args : [value]);
}

Script = _ Semicolon* @Statement|.., Semicolon+| Semicolon* End
OnlyType = _ @Type End
End "the end of the statement" = !.

// Statements

Statement
  = query:Query { return node('query', { query }); }
  / CreateTable / CreateView / Insert / StatementSet
  / EXPLAIN (PLAN FOR)? statement:Statement { return node('explain', { statement }); }
  / DELETE FROM table:TableName where:(WHERE @Expression)? { return node('delete', { table, where }); }
  / ALTER TABLE table:TableName change:TableChange { return node('alterTable', { table, set: [], reset: [], ...change }); }
  / CREATE CATALOG IfNotExists name:Name WITH options:Options { return node('createCatalog', { name, options }); }
  / CREATE DATABASE IfNotExists name:Path { return node('createDatabase', { name }); }
  / CREATE TEMPORARY? SYSTEM? FUNCTION IfNotExists name:Name AS exported:String (LANGUAGE Word)? module:(USING Word? @String)?
    { return node('createFunction', { name, exported, module }); }
  / USE catalog:CATALOG? name:Path { return node('use', { name, isCatalog: !!catalog }); }
  / DROP TEMPORARY? what:(TABLE / VIEW) exists:(IF EXISTS)? name:Path { return node('drop', { what, name, ifExists: !!exists }); }
  / SET option:Option { return node('set', { option }); }
  / &OtherStatement what:OtherStatement { no(what); }

OtherStatement
  = UPDATE / MERGE / TRUNCATE / SHOW / DESCRIBE / CALL / ANALYZE / LOAD / UNLOAD / RESET / ADD / STOP / COMPILE
  / words:((CREATE / ALTER / DROP) (MATERIALIZED / MODEL / INDEX / OR REPLACE)) { return words.flat().join(' '); }
  / words:(ALTER (VIEW / DATABASE / FUNCTION / CATALOG) / DROP (DATABASE / FUNCTION / CATALOG)) { return words.join(' '); }

TableChange
  = SET set:Options { return { set }; }
  / RESET Open reset:String|1.., Comma| Close { return { reset }; }
  / what:(ADD / MODIFY / DROP / RENAME) { no(`ALTER TABLE ... ${what}`); }

StatementSet
  = (EXECUTE? STATEMENT SET BEGIN / BEGIN STATEMENT SET Semicolon) inserts:(@Insert Semicolon)+ END
    { return node('statementSet', { inserts }); }

Insert
  = EXECUTE? INSERT mode:(INTO / OVERWRITE) table:TableName (PARTITION { no('INSERT with PARTITION', 'Select the value as a column.'); })?
    columns:Names? query:Query
    { return node('insert', { table, isOverwrite: mode === 'OVERWRITE', columns, query }); }

CreateView
  = CREATE TEMPORARY? VIEW ifNotExists:IfNotExists name:Path columns:Names? Remark? AS query:Query
    { return node('createView', { name, ifNotExists, columns, query }); }

CreateTable
  = CREATE temporary:TEMPORARY? TABLE ifNotExists:IfNotExists name:Path elements:(Open @TableElement|1.., Comma| Close)? Remark?
    (DISTRIBUTED { no('DISTRIBUTED'); })? partitionedBy:(PARTITIONED BY @Names)? options:(WITH @Options)?
    (LIKE { no('CREATE TABLE ... LIKE'); })? query:(AS @Query)?
    {
      const all = (part) => (elements ?? []).flatMap((element) => (element[part] ? [element[part]] : []));
      const [keys, watermarks] = [all('primaryKey'), all('watermark')];
      if (keys.length > 1) refuse(keys[1][0].at, 'A table has one primary key at most.');
      if (watermarks.length > 1) refuse(watermarks[1].column.at, 'A table has one watermark at most.');
      return node('createTable', { name, isTemporary: !!temporary, ifNotExists, columns: all('column'), primaryKey: keys[0] ?? null,
        watermark: watermarks[0] ?? null, partitionedBy: partitionedBy ?? [], options: options ?? [], query });
    }

TableElement
  = WATERMARK FOR column:Name AS value:Expression { return { watermark: { column, value } }; }
  / (CONSTRAINT Name)? PRIMARY KEY primaryKey:Names (NOT ENFORCED)? { return { primaryKey }; }
  / name:Name AS value:Expression Remark? { return { column: { ...name, kind: 'computed', value } }; }
  / name:Name type:BareType Nullability METADATA key:(FROM @String)? virtual:VIRTUAL? Remark?
    { return { column: { ...name, kind: 'metadata', type, key: key ?? name.name, isVirtual: !!virtual } }; }
  / name:Name type:BareType isNotNull:Nullability key:((CONSTRAINT Name)? PRIMARY KEY (NOT ENFORCED)?)? Remark?
    { return { column: { ...name, kind: 'physical', type, isNotNull }, primaryKey: key && [name] }; }

IfNotExists = found:(IF NOT EXISTS)? { return !!found; }
Remark = COMMENT String
Options = Open @Option|.., Comma| Close
Option = key:String Equals value:String { return { key, value, at: here() }; }

// Queries

Query
  = WITH (RECURSIVE { no('WITH RECURSIVE'); })? views:NamedQuery|1.., Comma| query:Query { return node('with', { views, query }); }
  / query:Union orderBy:OrderBy? limit:(LIMIT @Sum)? offset:(OFFSET @Sum (ROWS / ROW)?)? fetch:Fetch?
    { return orderBy || limit || offset || fetch ? node('ordered', { query, orderBy: orderBy ?? [], limit: limit ?? fetch, offset }) : query; }

Fetch = FETCH (FIRST / NEXT) count:(Number / Parameter)? (ROWS / ROW) ONLY { return count ?? node('number', { text: '1' }); }
NamedQuery = name:Name columns:Names? AS Open query:Query Close { return { name, columns, query }; }
Union = head:Intersection tail:(kind:(UNION / EXCEPT) all:Quantifier? right:Intersection { return setOperation(kind, all, right); })*
  { return chain(head, tail); }
Intersection = head:SimpleQuery tail:(kind:INTERSECT all:Quantifier? right:SimpleQuery { return setOperation(kind, all, right); })*
  { return chain(head, tail); }
Quantifier = ALL / DISTINCT

SimpleQuery
  = Select
  / VALUES rows:Expressions { return node('values', { rows }); }
  / TABLE from:TableName { return selectAll(from); }
  / Open @Query Close

Select
  = SELECT quantifier:Quantifier? items:SelectItem|1.., Comma| from:(FROM @From)? where:(WHERE @Expression)?
    groupBy:(GROUP BY @Grouping|1.., Comma|)? having:(HAVING @Expression)?
    windows:(WINDOW @(name:Name AS spec:WindowSpec { return { name, spec }; })|1.., Comma|)? qualify:(QUALIFY @Expression)?
    { return node('select', { isDistinct: quantifier === 'DISTINCT', items, from, where, groupBy, having, windows: windows ?? [], qualify }); }

SelectItem = value:Star { return { value, alias: null }; } / value:Expression alias:Alias? { return { value, alias }; }
Star = parts:(@Name Dot)* Asterisk { return node('star', { parts }); }
Alias = AS @AnyName / Name

Grouping
  = kind:(ROLLUP / CUBE) Open sets:GroupingSet|1.., Comma| Close { return node(kind, { sets }); }
  / GROUPING SETS Open sets:GroupingSet|1.., Comma| Close { return node('SETS', { sets }); }
  / set:GroupingSet { return node('SETS', { sets: [set] }); }
GroupingSet = Open Close { return []; } / value:Expression { return valuesOf(value); }

PartitionBy = PARTITION BY values:Expressions { return values.flatMap(valuesOf); }
OrderBy = ORDER BY @Ordering|1.., Comma|
Ordering = value:Expression direction:(ASC / DESC)? nulls:(NULLS @(FIRST / LAST))?
  { return { value, isDescending: direction === 'DESC', nulls }; }

WindowSpec = Open base:(!(ROWS / RANGE) @Name)? partitionBy:PartitionBy? orderBy:OrderBy? frame:Frame? Close
  { return { at: here(), base, partitionBy: partitionBy ?? [], orderBy: orderBy ?? [], frame }; }
Frame
  = unit:(ROWS / RANGE) BETWEEN from:Bound AND to:Bound { return { unit, from, to }; }
  / unit:(ROWS / RANGE) from:Bound { return { unit, from, to: { side: 'CURRENT', distance: null } }; }
Bound
  = CURRENT ROW { return { side: 'CURRENT', distance: null }; }
  / distance:(UNBOUNDED { return null; } / Sum) side:(PRECEDING / FOLLOWING) { return { side, distance }; }

// FROM

From = head:Aliased tail:Join* { return chain(head, tail); }
Join
  = (Comma / CROSS JOIN) right:Aliased { return join('INNER', right); }
  / NATURAL type:JoinType right:Aliased { return join(type, right, { using: 'NATURAL' }); }
  / type:JoinType right:Aliased condition:JoinCondition { return join(type, right, condition); }
JoinType = INNER? JOIN { return 'INNER'; } / @(LEFT / RIGHT / FULL) OUTER? JOIN
JoinCondition = ON on:Expression { return { on }; } / USING using:Names { return { using }; }

Aliased = head:Relation asOf:AsOf? early:(@TableAlias &MATCH_RECOGNIZE)? match:Match? alias:TableAlias?
  { return chain(head, [asOf, early, match, alias].filter(Boolean)); }
AsOf = FOR SYSTEM_TIME AS OF time:Sum { const at = here(); return (input) => ({ kind: 'asOf', at, input, time }); }
TableAlias = alias:Alias columns:Names? { return (input) => ({ kind: 'alias', at: alias.at, input, alias, columns }); }

Relation
  = LATERAL? TABLE Open @TableFunction Close
  / LATERAL? @TableFunction
  / TableName / Parameter
  / LATERAL? Open query:Query Close { return node('derived', { query }); }
  / Open @From Close

TableName
  = path:Path options:OptionsHint? { return node('table', { name: path.name, isFile: false, options: options ?? [] }); }
  / name:String options:OptionsHint? { return node('table', { name, isFile: true, options: options ?? [] }); }
OptionsHint "a hint" = '/*+' _ OPTIONS @Options '*/' _

TableFunction = name:Name Open args:TableArgument|.., Comma| Close ordinality:(WITH ORDINALITY)?
  { return node('function', { name: name.name.toUpperCase(), args, hasOrdinality: !!ordinality }); }
TableArgument = name:(@AnyName '=>' _)? argument:TableValue { return { name, ...argument }; }
TableValue
  = DESCRIPTOR Open column:Name Close { return node('descriptor', { column }); }
  / input:(TABLE @Relation / Open query:Query Close { return node('derived', { query }); })
    keys:(PARTITION BY @(Open @Expressions Close / Column|1|))? { return node('input', { input, partitionBy: keys ?? [] }); }
  / value:Expression { return node('value', { value }); }

Match
  = MATCH_RECOGNIZE Open partitionBy:PartitionBy? orderBy:OrderBy? measures:(MEASURES @Measure|1.., Comma|)?
    (ONE ROW PER MATCH / ALL ROWS { no('ALL ROWS PER MATCH'); })? skip:(AFTER MATCH SKIP @Skip)?
    PATTERN Open pattern:PatternTerm+ Close within:(WITHIN @Sum)? (SUBSET { no('SUBSET'); })?
    define:(DEFINE @(variable:Name AS condition:Expression { return { variable, condition }; })|1.., Comma|)? Close
    {
      const match = node('match', { partitionBy: partitionBy ?? [], orderBy: orderBy ?? [], measures: measures ?? [], skip, pattern, within, define: define ?? [] });
      return (input) => ({ ...match, input });
    }
Measure = (FINAL / RUNNING)? value:Expression alias:Alias { return { value, alias }; }
Skip
  = TO NEXT ROW { return { to: 'NEXT', variable: null }; }
  / PAST LAST ROW { return { to: 'PAST', variable: null }; }
  / TO to:(FIRST / LAST)? variable:Name { return { to: to ?? 'LAST', variable }; }
PatternTerm
  = (PERMUTE / '(' / '|' / '{-' / '^' / '$') { no(`${text().trim()} in a PATTERN`, 'A pattern is a sequence of variables with quantifiers.'); }
  / variable:Name times:Times? reluctant:('?' _)? { return { variable, min: 1, max: 1, ...times, isReluctant: !!reluctant }; }
Times
  = Asterisk { return { min: 0, max: Infinity }; }
  / '+' _ { return { max: Infinity }; }
  / '?' _ { return { min: 0 }; }
  / '{' _ min:Count? Comma max:Count? '}' _ { return { min: min ?? 0, max: max ?? Infinity }; }
  / '{' _ count:Count '}' _ { return { min: count, max: count }; }

// Expressions

Expressions = Expression|1.., Comma|
Expression = head:Conjunction tail:(OR right:Conjunction { return infix('OR', right); })* { return chain(head, tail); }
Conjunction = head:Negation tail:(AND right:Negation { return infix('AND', right); })* { return chain(head, tail); }
Negation = NOT value:Negation { return call('NOT', [value]); } / head:Sum tail:Test* { return chain(head, tail); }

Test
  = name:Comparison word:(ALL / ANY / SOME) Open query:Query Close
    {
      // All rows pass a comparison if none passes its opposite.
      const [at, isAll] = [here(), word === 'ALL'];
      const opposite = { '=': '<>', '<>': '=', '<': '>=', '>=': '<', '>': '<=', '<=': '>' }[name];
      return (value) => negated(isAll, { kind: 'in', at, value, query, operator: isAll ? opposite : name });
    }
  / name:Comparison right:Sum { return infix(name, right); }
  / IS not:NOT? test:Is { return (left) => negated(not, test(left)); }
  / not:NOT? test:Membership { return (left) => negated(not, test(left)); }
  / OVERLAPS right:Sum { const at = here(); return (left) => call('OVERLAPS', [left, right].flatMap(valuesOf), at); }
Comparison "an operator" = name:('<>' / '!=' / '<=' / '>=' / '<' / '>' / '=') _ { return name === '!=' ? '<>' : name; }
Is
  = word:(NULL / TRUE / FALSE / UNKNOWN) { return infix(word === 'UNKNOWN' ? 'IS NULL' : `IS ${word}`, null); }
  / DISTINCT FROM right:Sum { return infix('IS DISTINCT FROM', right); }
  / JSON word:(VALUE / SCALAR / ARRAY / OBJECT)? { return infix('IS JSON', symbol(word ?? 'VALUE')); }
Membership
  = BETWEEN mode:(SYMMETRIC / ASYMMETRIC)? low:Sum AND high:Sum
    {
      const at = here();
      const between = (value, from, to) => call('AND', [call('>=', [value, from], at), call('<=', [value, to], at)], at);
      return (value) => mode === 'SYMMETRIC' ? call('OR', [between(value, low, high), between(value, high, low)], at) : between(value, low, high);
    }
  / IN Open query:Query Close { const at = here(); return (value) => ({ kind: 'in', at, value, query, operator: '=' }); }
  / IN Open list:Expressions Close { const at = here(); return (value) => call('IN', [value, ...list], at); }
  / name:(LIKE / SIMILAR TO { return 'SIMILAR TO'; }) pattern:Sum escape:(ESCAPE @Sum)?
    { const at = here(); return (value) => call(name, [value, pattern, escape], at); }

Sum = head:Product tail:(name:SumOperator right:Product { return infix(name, right); })* { return chain(head, tail); }
Product = head:Signed tail:(name:ProductOperator right:Signed { return infix(name, right); })* { return chain(head, tail); }
SumOperator "an operator" = @('+' / '-' / '||') _
ProductOperator "an operator" = @('*' / @'/' !'*' / '%') _
Signed
  = sign:Sign value:Signed
    {
      if (sign === '+') return value;
      return value.kind === 'number' && value.text[0] !== '-' ? node('number', { text: `-${value.text}` }) : call('NEGATE', [value]);
    }
  / head:Primary tail:Access* { return chain(head, tail); }
Sign "an expression" = @[+-] _
Access
  = '[' _ index:Expression ']' _ { return infix('ITEM', index); }
  / Dot field:AnyName { return (value) => ({ kind: 'field', at: field.at, value, field }); }

Primary
  = Literal / Parameter
  / Open query:Query Close { return node('subquery', { query }); }
  / Open values:Expressions Close { return values.length === 1 ? values[0] : call('ROW', values); }
  / EXISTS Open query:Query Close { return node('exists', { query }); }
  / Case / SpecialCall / JsonCall / Call
  / word:Word &{ return isNiladic(word); } { return call(word.toUpperCase(), []); }
  / Column

Column = head:Name tail:(Dot @AnyName)* { return node('name', { parts: [head, ...tail] }); }

Case = CASE subject:Expression? branches:(WHEN @Expressions THEN @Expression)+ otherwise:(ELSE @Expression)? END
  {
    const test = (values) => {
      if (subject) return call(values.length > 1 ? 'IN' : '=', [subject, ...values], values[0].at);
      return values.length > 1 ? refuse(values[1].at, 'WHEN takes one condition.') : values[0];
    };
    return call('CASE', [...branches.flatMap(([values, result]) => [test(values), result]), otherwise ?? node('null')]);
  }

Call
  = name:FunctionName Open quantifier:Quantifier? args:(Star|1| / Expression|.., Comma|)
    inside:NullTreatment? Close (WITHIN GROUP { no('WITHIN GROUP'); })? filter:(FILTER Open WHERE @Expression Close)? outside:NullTreatment?
    over:(OVER @(WindowSpec / base:Name { return { at: base.at, base, partitionBy: [], orderBy: [], frame: null }; }))?
    { return { ...call(name.toUpperCase(), args), isDistinct: quantifier === 'DISTINCT', filter, over, nulls: inside ?? outside }; }
FunctionName "an expression" = LEFT / RIGHT / name:Name { return name.name; }
NullTreatment = @(IGNORE / RESPECT) NULLS

SpecialCall
  = name:(CAST / TRY_CAST) Open value:Expression AS type:Type Close { return node('cast', { value, type, isTry: name !== 'CAST' }); }
  / name:(ARRAY / MAP) '[' _ values:Expression|.., Comma| ']' _ { return call(name, values); }
  / EXTRACT Open unit:UnitSymbol FROM value:Expression Close { return call('EXTRACT', [unit, value]); }
  / name:(FLOOR / CEILING / CEIL) Open value:Expression TO unit:UnitSymbol Close { return call(name === 'FLOOR' ? name : 'CEIL', [value, unit]); }
  / name:(TIMESTAMPADD / TIMESTAMPDIFF) Open unit:UnitSymbol Comma args:Expressions Close { return call(name, [unit, ...args]); }
  / POSITION Open needle:Sum IN value:Expression from:(FROM @Expression)? Close { return call('POSITION', [needle, value, from]); }
  / SUBSTRING Open value:Expression FROM from:Expression length:(FOR @Expression)? Close { return call('SUBSTRING', [value, from, length]); }
  / OVERLAY Open value:Expression PLACING other:Expression FROM from:Expression length:(FOR @Expression)? Close
    { return call('OVERLAY', [value, other, from, length]); }
  / TRIM Open side:(BOTH / LEADING / TRAILING)? characters:(@Expression? FROM)? value:Expression Close
    { return call('TRIM', [symbol(side ?? 'BOTH'), characters ?? node('string', { value: ' ' }), value]); }

JsonCall
  = name:(JSON_VALUE / JSON_QUERY / JSON_EXISTS) Open args:Expressions clauses:JsonClause* Close { return call(name, [...args, ...clauses.flat()]); }
  / name:JSON_OBJECT Open pairs:(!OnNull @JsonPair)|.., Comma| clause:OnNull? Close { return call(name, [...pairs.flat(), clause]); }
  / name:JSON_ARRAY Open values:(!OnNull @Expression)|.., Comma| clause:OnNull? Close { return call(name, [...values, clause]); }
  / name:(JSON_OBJECTAGG / JSON_ARRAYAGG) Open { no(name); }
JsonPair = KEY @Expression VALUE @Expression / @Expression (VALUE / ':' _) @Expression
OnNull = word:(NULL / ABSENT) ON NULL { return symbol(word, 'ON NULL'); }
JsonClause
  = RETURNING type:Type { return [symbol('RETURNING'), node('cast', { value: node('null'), type, isTry: false })]; }
  / DEFAULT value:Expression ON event:(EMPTY / ERROR) { return [symbol('DEFAULT ON', event), value]; }
  / words:(EMPTY (ARRAY / OBJECT) / (NULL / ERROR / TRUE / FALSE / UNKNOWN)|1|) ON event:(EMPTY / ERROR) { return symbol(...words, 'ON', event); }
  / WITHOUT ARRAY? WRAPPER { return symbol('WITHOUT WRAPPER'); }
  / WITH mode:(CONDITIONAL / UNCONDITIONAL)? ARRAY? WRAPPER { return symbol('WITH', mode ?? 'UNCONDITIONAL', 'WRAPPER'); }

Literal
  = Number
  / value:String { return node('string', { value }); }
  / Bytes
  / word:(TRUE / FALSE) { return node('boolean', { value: word === 'TRUE' }); }
  / NULL { return node('null'); }
  / UNKNOWN { return node('cast', { value: node('null'), type: { kind: 'BOOLEAN' }, isTry: false }); }
  / type:(TIMESTAMP WITH LOCAL TIME ZONE { return 'TIMESTAMP_LTZ'; } / DATE / TIMESTAMP / TIME) text:String { return node('time', { type, text }); }
  / INTERVAL sign:Sign? text:(String / count:Count { return String(count); }) unit:Unit Sizes? to:(TO @Unit Sizes?)?
    { const value = node('interval', { text, unit, to }); return sign === '-' ? call('NEGATE', [value]) : value; }
  / INTERVAL count:(Parameter / Open @Expression Close) unit:Unit { return call('*', [node('interval', { text: '1', unit, to: null }), count]); }

Unit "a unit of time" = word:Word &{ return timeUnit(word); } { return timeUnit(word); }
UnitSymbol = unit:Unit { return symbol(unit); }

// Types

Type = @BareType Nullability
Nullability = not:(@NOT? NULL)? { return !!not; }
BareType = head:SimpleType arrays:ARRAY* { return arrays.reduce((element) => ({ kind: 'ARRAY', element }), head); }
SimpleType
  = ARRAY '<' _ element:Type '>' _ { return { kind: 'ARRAY', element }; }
  / MAP '<' _ key:Type Comma value:Type '>' _ { return { kind: 'MAP', key, value }; }
  / MULTISET '<' _ key:Type '>' _ { return { kind: 'MAP', key, value: { kind: 'INT' } }; }
  / ROW fields:('<' _ @Fields '>' _ / Open @Fields Close) { return { kind: 'ROW', fields }; }
  / INTERVAL unit:Unit Sizes? (TO Unit Sizes?)? { return { kind: unit === 'YEAR' || unit === 'MONTH' ? 'INTERVAL_MONTHS' : 'INTERVAL' }; }
  / word:TypeWord PRECISION? sizes:Sizes? local:(WITH LOCAL TIME ZONE { return true; } / WITHOUT TIME ZONE { return false; })?
    { return namedType(local ? `${word}_LTZ` : word, sizes ?? [], here()); }
TypeWord "a type" = Word
Fields = (name:AnyName type:Type String? { return { name: name.name, type }; })|1.., Comma|
Sizes = Open @Count|1..2, Comma| Close

// Tokens

Names = Open @Name|1.., Comma| Close
Path = head:Name tail:(Dot @AnyName)* { return { name: [head, ...tail].map((part) => part.name).join('.'), at: head.at }; }
Name "a name" = QuotedName / name:Word !{ return isReserved(name); } { return { name, at: here() }; }
AnyName "a name" = QuotedName / name:Word { return { name, at: here() }; }
QuotedName = '`' name:$([^`] / '``')+ '`' _ { return { name: name.replaceAll('``', '`'), at: here() }; }
Word = @$([a-zA-Z_\u00c0-\u1fff\u3040-\ud7ff] NamePart*) _
NamePart = [a-zA-Z0-9_$\u00c0-\u1fff\u3040-\ud7ff]

Number "a number" = text:$(([0-9]+ ('.' [0-9]*)? / '.' [0-9]+) ('e'i [+-]? [0-9]+)?) !NamePart _ { return node('number', { text }); }
Count "a whole number" = digits:$[0-9]+ _ { return Number(digits); }
Bytes "a string" = 'x'i "'" hex:$([0-9a-f]i|2|)* "'" _ { return node('bytes', { hex }); }
String "a string"
  = "'" value:$([^']+ / "''")* "'" _ { return value.replaceAll("''", "'"); }
  / "'" { refuse(here(), 'This string has no closing quote.'); }
Parameter "an expression" = '?' _
  { return node('parameter', { index: options.takeParameter(here()) }); }

Open "(" = '(' _
Close ")" = ')' _
Comma "a comma" = ',' _
Dot "a dot" = '.' _
Equals "=" = '=' _
Asterisk "*" = '*' _
Semicolon ";" = ';' _
// Hints other than OPTIONS are advice to another planner, and are read as comments.
_ "space" = ([ \t\r\n\f\u00a0\ufeff]+ / '--' [^\n]* / '/*' !('+' [ \t\r\n]* 'OPTIONS'i) (!'*/' .)* '*/')*
