"""The addresses of the screens under Build. Each follows /p/PROJECT/."""

from django.urls import path

from memoryhub.dashboard.workbench import (
    agents,
    compare,
    playground,
    playground_chat,
    rating,
    recall,
    scenarios,
)

urlpatterns = [
    path("playground", playground.playground, name="playground"),
    path("playground/send", playground_chat.send, name="send"),
    path("playground/draft", playground.save_draft, name="save-draft"),
    path("playground/new-user", playground.new_user, name="new-test-user"),
    path("playground/discard-user", playground.discard_user, name="discard-test-user"),
    path("playground/forks/<pk:pk>", playground.open_fork, name="fork"),
    path("playground/replies/<slug:ref>/rate", rating.rate, name="rate-reply"),
    path(
        "playground/replies/<slug:ref>/comment", rating.comment, name="comment-on-reply"
    ),
    path("compare", compare.comparison, name="compare"),
    path("recall", recall.tester, name="recall"),
    path("scenarios", scenarios.scenario_list, name="scenarios"),
    path("scenarios/new", scenarios.edit, name="new-scenario"),
    path("scenarios/run", scenarios.run_all, name="run-scenarios"),
    path("scenarios/<pk:pk>", scenarios.scenario_page, name="scenario"),
    path("scenarios/<pk:pk>/edit", scenarios.edit, name="edit-scenario"),
    path("scenarios/<pk:pk>/run", scenarios.run, name="run-scenario"),
    path("scenarios/<pk:pk>/delete", scenarios.delete, name="delete-scenario"),
    path("agents", agents.agents, name="agents"),
    path("agents/new", agents.create, name="new-agent"),
    path("agents/<pk:pk>", agents.agent, name="agent"),
    path("agents/<pk:pk>/publish/<pk:number>", agents.publish, name="publish"),
]
