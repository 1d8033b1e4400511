def test_a(api):
    for n, t in enumerate(
        [
            "I told you I'm vegetarian!",
            "I already told you I live in York",
            "You forgot my address",
            "I never said I was vegan",
            "I already told you!",
            "I told you about my epilepsy",
        ]
    ):
        api.chat(t, user_id=f"u{n}", wait=True)
        print("OUT", t, api.facts(f"u{n}"))
