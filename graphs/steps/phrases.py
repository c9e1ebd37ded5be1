"""Every fixed sentence of the assistant, in English and Korean."""

from enum import Enum

from infra.text import Language


class Phrase(Enum):
    GREETING = (
        "Hello! Ask me a question and I will quote what the team's documents say, or send "
        "“run this” with a block of Python.",
        "안녕하세요! 질문하시면 팀 문서에서 찾아 인용해 드립니다. 파이썬 코드 블록과 함께 "
        "“실행해 줘”라고 보내셔도 됩니다.",
    )
    WELCOME = ("You're welcome.", "도움이 되었다니 다행입니다.")
    ACKNOWLEDGED = ("All right. Ask again any time.", "네, 언제든 다시 물어보세요.")
    REMARK = (
        "I have nothing to add from the documents. Put it as a question and I will look further, "
        "or write “I want a person”.",
        "문서에서 더 찾은 내용은 없습니다. 질문으로 적어 주시면 더 찾아보겠습니다. 사람이 필요하면 "
        "“담당자 연결해 줘”라고 보내 주세요.",
    )
    EMPTY = ("What would you like to know?", "무엇이 궁금하신가요?")
    FAILED = ("I could not finish this. {problem}", "요청을 끝내지 못했습니다. {problem}")

    OLDER_VERSION = (
        "An older document says it differently.",
        "이전 문서에는 다르게 적혀 있습니다.",
    )
    QUOTED_DOCUMENT = ("Quoted from the team's documents {mark}:", "팀 문서에서 인용 {mark}:")
    QUOTED_PAGE = ("Quoted from the web, {name} {mark}:", "웹({name})에서 인용 {mark}:")
    QUOTED_PERSON = ("Quoted from {name} {mark}:", "{name} 님의 답변 인용 {mark}:")
    QUOTED_MESSAGE = ("Quoted from {name}'s message {mark}:", "{name} 님의 메시지에서 인용 {mark}:")
    QUOTED_TOOL = ("From the tool {name} {mark}:", "{name} 도구의 결과 {mark}:")
    CANNOT_SUMMARISE = (
        "No model is set up here, so I cannot summarise. I can quote a part.",
        "모델이 설정되어 있지 않아 요약할 수 없습니다. 대신 일부를 인용합니다.",
    )
    QUOTED_ATTACHMENT = (
        "Quoted from the attachment {name} {mark}:",
        "첨부 파일 {name}에서 인용 {mark}:",
    )

    UNKNOWN = (
        "I don't know. I found nothing that answers this.",
        "모르겠습니다. 답이 될 만한 내용을 찾지 못했습니다.",
    )
    UNVERIFIED = (
        "I don't know. I could not write an answer that my sources support.",
        "모르겠습니다. 출처로 뒷받침되는 답을 쓰지 못했습니다.",
    )
    MISSING = ("What I could not find: {missing}", "찾지 못한 내용: {missing}")
    FOR_A_PERSON = ("This is for a person to answer.", "담당자가 답해야 할 내용입니다.")
    NO_EXPERTS = (
        "No experts are set up here, so please ask a colleague directly.",
        "지정된 담당자가 없으니 동료에게 직접 문의해 주세요.",
    )

    TRIED_DOCUMENTS = ("Searched the team's documents.", "팀 문서를 검색했습니다.")
    TRIED_REWORDING = ("Searched them again in other words.", "표현을 바꿔 다시 검색했습니다.")
    TRIED_WEB = ("Searched the web for “{query}”.", "웹에서 “{query}”을(를) 검색했습니다.")
    TRIED_WRITING = (
        "Wrote {count} answers, and none passed its check.",
        "답을 {count}번 썼지만 모두 검증을 통과하지 못했습니다.",
    )
    SEARCH_OFF = ("Web search is off here.", "여기서는 웹 검색이 꺼져 있습니다.")
    QUERY_TOO_LONG = (
        "The question is too long for a web search, which takes {limit} characters.",
        "질문이 너무 길어 웹에서 검색할 수 없습니다(최대 {limit}자).",
    )
    SENSITIVE = (
        "Nothing was looked up: this topic goes straight to a person.",
        "담당자에게 바로 전달하는 주제여서 검색하지 않았습니다.",
    )
    SENSITIVE_ON_READING = (
        "This topic goes straight to a person.",
        "담당자에게 바로 전달하는 주제입니다.",
    )
    GENERAL_KNOWLEDGE = (
        "_General knowledge, not from the team's documents._",
        "_팀 문서가 아닌 일반 지식에 근거한 답변입니다._",
    )
    NO_LINK = ("(link left out)", "(링크 생략)")
    WITHHELD = (
        "Something that I had read for this has changed, or is no longer open to this "
        "conversation, so I have dropped what I wrote.",
        "참고한 자료가 바뀌었거나 더 이상 이 대화에 공개되지 않아 작성한 내용을 폐기했습니다.",
    )
    RAN_UNSHOWN = (
        "What was approved did run, but I cannot show its result.",
        "승인된 작업은 실행되었지만 결과를 보여 드릴 수 없습니다.",
    )

    ABILITIES = ("Here is what I can do in this conversation:", "이 대화에서 할 수 있는 일입니다:")
    NO_ABILITIES = (
        "There is little that I can do in this conversation.",
        "이 대화에서는 할 수 있는 일이 거의 없습니다.",
    )
    CAN_ANSWER = (
        "Answer from the team's documents, this thread and its files, with sources.",
        "팀 문서와 이 스레드, 첨부 파일을 근거로 출처와 함께 답변합니다.",
    )
    CAN_QUOTE = (
        "Quote what the team's documents, this thread and its files say.",
        "팀 문서와 이 스레드, 첨부 파일의 내용을 찾아 인용합니다.",
    )
    CAN_WRITE = (
        "Translate, explain general knowledge, and write Python, SQL or shell.",
        "번역하고, 일반 지식을 설명하고, 파이썬·SQL·셸 코드를 작성합니다.",
    )
    CAN_SEARCH = (
        "Search the web, once an approver agrees.",
        "승인을 받으면 웹을 검색합니다.",
    )
    CAN_RUN = (
        "Run Python, once an approver agrees. Send “run this” with a block of code.",
        "승인을 받으면 파이썬을 실행합니다. 코드 블록과 함께 “실행해 줘”라고 보내 주세요.",
    )
    CAN_USE = ("Use the tool “{tool}”.", "“{tool}” 도구를 사용합니다.")
    CAN_USE_SERVER = ("Use the tools of {server}.", "{server}의 도구를 사용합니다.")
    CAN_READ_LINKS = (
        "Read a link that you paste, once an approver agrees.",
        "승인을 받으면 붙여 넣은 링크를 읽습니다.",
    )
    CAN_HAND_OFF = (
        "Pass a question to an expert. Write “I want a person”.",
        "질문을 담당자에게 전달합니다. “담당자 연결해 줘”라고 보내 주세요.",
    )
    DOCUMENTS_HERE = (
        "Documents that I can use in this conversation: {count:,}.",
        "이 대화에서 사용할 수 있는 문서는 {count:,}개입니다.",
    )
    MORE_DOCUMENTS = (
        "Not listed: {count:,} more. Ask about a topic, and I will look through them all.",
        "그 밖에 {count:,}개가 더 있습니다. 주제를 물어보시면 전체에서 찾아 드립니다.",
    )
    NO_DOCUMENTS = (
        "I have no documents for this conversation. An admin can add some.",
        "이 대화에서 사용할 수 있는 문서가 없습니다. 관리자가 추가할 수 있습니다.",
    )

    DOCUMENTS_FELL_SHORT = (
        "The team's documents do not answer this.",
        "팀 문서에는 이 질문의 답이 없습니다.",
    )
    DOCUMENTS_CLOSED = (
        "The team's documents are not used for guests, or where another company can read.",
        "게스트의 질문이나 다른 회사와 공유된 채널에는 팀 문서를 사용하지 않습니다.",
    )
    PAGES_FELL_SHORT = (
        "The last search found no page that answers this.",
        "앞선 검색에서 답이 되는 페이지를 찾지 못했습니다.",
    )
    NEEDED_TO_ANSWER = (
        "Needed to answer: {question}",
        "다음 질문에 답하려면 필요합니다: {question}",
    )
    PASTED = (
        "The code was pasted with a request to run it.",
        "붙여 넣은 코드를 실행해 달라는 요청입니다.",
    )

    REJECTED = ("{name} rejected the request.", "{name} 님이 요청을 거절했습니다.")
    REJECTED_BECAUSE = (
        "{name} rejected the request: “{reason}”",
        "{name} 님이 요청을 거절했습니다: “{reason}”",
    )
    EXPIRED = ("The request expired before anyone decided.", "결정 전에 요청이 만료되었습니다.")
    WITHDRAWN = ("The request was withdrawn.", "요청이 철회되었습니다.")
    TOOL_FAILED = (
        "The request was approved, but could not be carried out. {problem}",
        "요청은 승인되었지만 수행하지 못했습니다. {problem}",
    )
    OUTCOME_UNKNOWN = (
        "The outcome is unknown: {tool} may or may not have taken effect. {cause} I have not sent "
        "it again. Please check before you retry.",
        "결과를 알 수 없습니다. {tool} 작업이 반영되었을 수도 있습니다. {cause} 다시 보내지는 "
        "않았습니다. 다시 시도하기 전에 확인해 주세요.",
    )
    RESTARTED = ("I was restarted while it ran.", "실행 도중에 재시작되었습니다.")
    PART_READ = (
        "I read only part of “{title}”, which is too long.",
        "“{title}”은(는) 너무 길어 일부만 읽었습니다.",
    )
    LINK_NOT_READ = ("I have not read that link.", "그 링크는 읽지 못했습니다.")
    INTERRUPTED = (
        "The run was cut off by a restart, so I have no result. "
        "Running it again needs a new approval.",
        "재시작으로 실행이 중단되어 결과가 없습니다. 다시 실행하려면 새로 승인받아야 합니다.",
    )
    ALREADY_RAN = (
        "This did run, with the result below:",
        "다음은 실행되었으며 결과는 아래와 같습니다:",
    )

    RAN = ("I ran this:", "다음 코드를 실행했습니다:")
    RAN_EDITED = (
        "I ran this, as {name} edited it:",
        "{name} 님이 수정한 다음 코드를 실행했습니다:",
    )
    NOT_RUN = ("This code has not been run:", "다음 코드는 실행하지 않았습니다:")
    ONLY_PYTHON = ("I can run only Python.", "파이썬 코드만 실행할 수 있습니다.")
    OUTPUT = ("Output:", "출력:")
    NO_OUTPUT = ("It printed nothing.", "출력은 없습니다.")
    OUTPUT_CUT = (
        "{count:,} characters in the middle are left out. Write them to a file to get them all.",
        "중간의 {count:,}자는 생략했습니다. 전부 받으려면 파일로 저장하세요.",
    )
    RUN_FAILED = ("It failed.", "실행에 실패했습니다.")
    IMPORT_FAILED = (
        "It stopped at its imports, so a package is probably missing here.",
        "import 단계에서 멈췄습니다. 필요한 패키지가 설치되어 있지 않은 것 같습니다.",
    )
    HIT_LIMIT = ("It was stopped at {limit}.", "제한에 걸려 중단되었습니다: {limit}.")
    FILES_SKIPPED = ("Files not collected: {files}", "가져오지 못한 파일: {files}")
    OUT_OF_TRIES = ("I stopped after {count} tries.", "{count}번 시도한 뒤 중단했습니다.")
    REPAIR_NOT_RUN = ("My repair was not run.", "수정한 코드는 실행하지 않았습니다.")
    REPAIR_FAILED = ("I could not repair it. {problem}", "코드를 고치지 못했습니다. {problem}")
    SYNTAX_ERROR = ("It is not valid Python:", "올바른 파이썬 코드가 아닙니다:")
    SANDBOX_OFF = (
        "Running code is off here. It needs an approver and a sandbox: bubblewrap or the monty "
        "extra, with `VOUCH_SANDBOX` at `auto`. `vouch doctor` tells an operator what is missing.",
        "코드 실행이 꺼져 있습니다. 승인자와 샌드박스(bubblewrap 또는 monty 추가 패키지, "
        "`VOUCH_SANDBOX`는 `auto`)가 필요합니다. 빠진 항목은 `vouch doctor`로 확인하세요.",
    )
    NOT_FOR_OUTSIDERS = (
        "Code is not run for guests here, or where another company can read.",
        "게스트의 요청이나 다른 회사와 공유된 채널에서는 코드를 실행하지 않습니다.",
    )
    CANNOT_RUN = ("I cannot run this. {problem}", "실행할 수 없습니다. {problem}")
    ONE_PYTHON_BLOCK = (
        "To run code, send “run this” with one block of Python.",
        "코드를 실행하려면 파이썬 코드 블록 하나와 함께 “실행해 줘”라고 보내 주세요.",
    )
    CANNOT_WRITE_CODE = (
        "No model is set up here, so I cannot write code. I can run yours: send “run this” with "
        "a block of Python.",
        "모델이 설정되어 있지 않아 코드를 작성할 수 없습니다. 파이썬 코드 블록과 함께 "
        "“실행해 줘”라고 보내시면 실행해 드립니다.",
    )

    def say(self, language: Language, **values: object) -> str:
        english, korean = self.value
        sentence: str = korean if language == "ko" else english
        return sentence.format(**values).strip()
