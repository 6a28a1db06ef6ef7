"""Facts about English that a stemmer does not know."""

FUNCTION_WORDS = frozenset(
    """
    a about above after again all also am an and any are as at be because been before being below between both but by
    can could d did didn do does doesn doing don down during each for from further had has have having he her here hers
    herself him himself his how i if in into is isn it its itself just ll m me might more most must my myself no nor not
    of off on once only or other our ours out over own re s same shall she should so some such t than that the their
    theirs them themselves then there these they this those through to too under until up us ve very was wasn we were
    what when where which while who whom whose why will with would you your yours yourself
    """.split()  # noqa: SIM905
)

# A query says "when did we build it", and the answer "we built it".
_IRREGULAR = """
    become became|begin began begun|bind bound|break broke broken|bring brought|build built|buy bought|catch caught
    child children|choose chose chosen|come came|deal dealt|draw drew drawn|drink drank drunk|drive drove driven
    eat ate eaten|fall fell fallen|feed fed|feel felt|fight fought|find found|fly flew flown|foot feet
    forget forgot forgotten|freeze froze frozen|get got gotten|give gave given|go went gone goes|grow grew grown
    hang hung|hear heard|hide hid hidden|hold held|index indices|keep kept|know knew known|lead led|learn learnt
    lose lost|make made|man men|mean meant|meet met|mouse mice|override overrode overridden|pay paid
    overwrite overwrote overwritten|rebuild rebuilt|rewrite rewrote rewritten|ride rode ridden|run ran|say said
    see saw seen|seek sought|sell sold|send sent|shoot shot|show shown|sing sang sung|sit sat|sleep slept
    speak spoke spoken|spend spent|stand stood|steal stole stolen|stick stuck|swim swam swum|take took taken
    teach taught|tear tore torn|tell told|think thought|throw threw thrown|understand understood|wake woke woken
    wear wore worn|win won|woman women|write wrote written
"""
BASE_FORMS = {
    form: base for base, *forms in map(str.split, _IRREGULAR.strip().replace("\n", "|").split("|")) for form in forms
}
