"""Reads what the words before a number say that it is: "order no.", "call me on"."""

import re

from memoryhub.language.meanings import Caption
from memoryhub.language.view import BLANK, UNSPACED, text_before

WORDS = {
    Caption.CARD: """
        card cards cc ccn pan visa mastercard amex discover diners jcb maestro unionpay
        creditcard cardnumber debit karte kreditkarte kartennummer kreditkartennummer
        tarjeta carte cartão cartao carta kaart karta карта карты карту
        卡号 卡號 信用卡 银行卡 カード 카드
    """,
    Caption.PHONE: """
        phone phones telephone tel ph mobile mob cell cellphone landline fax whatsapp
        sms call calls called calling ring rang dial text reach contact hotline msisdn
        phonenumber callback telefon telefonnummer handy handynummer rufnummer ruf
        teléfono telefono móvil movil celular llámame llamar téléphone tél portable
        appelez appelle telefone telemóvel ligue cellulare chiamami telefoon
        telefoonnummer bel telefonu телефон телефона тел позвоните звоните
        电话 電話 手机 手機 携帯 전화 연락처 휴대폰
    """,
    Caption.ACCOUNT: """
        account acct customer member membership konto kontonummer kundennummer cuenta
        compte conta счёт счет 账号
    """,
    Caption.OTHER: """
        order orders ord po invoice inv receipt tracking track parcel package shipment
        waybill awb consignment fedex ups usps dhl ticket case reference ref
        confirmation booking reservation pnr flight flights policy claim contract
        serial sn imei meid iccid imsi sim device sku ean upc gtin isbn barcode item
        product part model version build error transaction txn trace uuid timestamp ts
        time created updated epoch loyalty rewards flyer voucher coupon iban routing
        vat tax nhs passport licence license meter batch lot rma amount total balance
        price bestellung bestellnummer auftrag auftragsnummer rechnung rechnungsnummer
        sendung sendungsnummer seriennummer pedido factura fatura seguimiento rastreio
        referencia commande facture colis suivi référence ordine fattura spedizione
        bestelling zamówienie zamówienia заказ заказа трек
        订单 訂單 单号 注文 追跡 주문
    """,
}
CAPTIONS = {word: kind for kind, words in WORDS.items() for word in words.split()}
NUMBER_WORDS = frozenset(
    "number numbers num no nr n nummer número numero numéro numer номер".split()
)
ID_WORDS = frozenset("id ids code identifier".split())
LINKS = frozenset("is was are s it ist lautet es est é è de do da di du ms".split())
# These join a number to a card or a phone, but not to an order: "refund my order to".
LOOSE_LINKS = frozenset(
    """
    me us him her them you on at to from back now the this my our new please directly
    anytime changed be should mich an unter al au moi le op para мне по на
    """.split()
)
OWNERS = frozenset(
    "my his her their our your new old home work meine mi mon meu mio mijn мой".split()
)
SKIPPED = NUMBER_WORDS | ID_WORDS | LINKS | LOOSE_LINKS | OWNERS
# A loyalty card or a SIM card is no payment card.
KINDS_OF_OTHER_CARD = frozenset("sim loyalty rewards membership library id".split())

LONGEST_CAPTION = 60
_UNSPACED_WORDS = "|".join(word for word in CAPTIONS if re.match(f"[{UNSPACED}]", word))
# Capitals split a word, as in "orderId".
WORD = re.compile(rf"{_UNSPACED_WORDS}|[A-Z]*[^\W\dA-Z_{UNSPACED}]+|[A-Z]+|\d+")
CLAUSE_END = re.compile(
    rf"[,;!。{BLANK}]|\?\s|\.(?<=\w{{4}}\.)\s|\n(?<![:\s]\n)"
    r"|for (?:the|my|this|that) \w+:"
)


def caption_before(view: str, start: int) -> Caption | None:
    """What the number at `start` is called, if its own clause calls it anything."""
    clause = CLAUSE_END.split(text_before(view, start, LONGEST_CAPTION))[-1]
    words = [word.lower() for word in WORD.findall(clause)]
    skipped: set[str] = set()
    while words and words[-1] in SKIPPED:
        word = words.pop()
        if word in OWNERS and skipped & NUMBER_WORDS:
            return Caption.PHONE
        skipped.add(word)

    caption = CAPTIONS.get(words.pop()) if words else None
    if caption is Caption.CARD and words and words[-1] in KINDS_OF_OTHER_CARD:
        return Caption.OTHER
    if caption is Caption.CARD:
        return caption
    if skipped & ID_WORDS:
        return Caption.OTHER
    if caption is not Caption.PHONE and skipped & LOOSE_LINKS:
        return None
    return caption


def is_mentioned(caption: Caption, view: str, start: int) -> bool:
    """Whether any of the last few words is of this kind, even in another clause."""
    words = WORD.findall(text_before(view, start, LONGEST_CAPTION))
    return any(CAPTIONS.get(word.lower()) is caption for word in words)
