# A complete 24-page picture book in two languages. docs/authors/printing.md takes it to a printer.
title:
  en: Pip and the Runaway Balloons
  ar: بيب والبالونان الهاربان
author:
  en: A storyloom example
  ar: مثال من storyloom
language: en
page: 8.5x8.5in
layout: full
dedication:
  en: For everyone who has let go of a string.
  ar: إلى كل من أفلت خيطًا من يده.
copyright:
  en: |
    Pip and the Runaway Balloons is an example book made with storyloom.
    Its words and pictures are under the MIT licence.
  ar: |
    هذا الكتاب مثال صُنع ببرنامج storyloom.
    كلماته وصوره متاحة برخصة MIT.
blurb:
  en: |
    Pip has a present for Bo, and one whole day to bring it. But the wind has other plans.

    A story about going the long way round for a friend.
  ar: |
    لدى بيب هدية لبو، وأمامه يوم كامل ليوصلها. لكن للريح رأيًا آخر.

    حكاية عن الطريق الطويل إلى صديق.

# The seeds are the best of five, and the prompts use only words that builtin-stage knows.
# With `model: klein`, write freely, and remove `set` from the settings.
style: a picture of
characters:
  pip: {description: an orange fox in a green shirt and a hat, seed: 7}
  bo: {description: a brown bear in a red shirt and a crown, seed: 6}

cover:
  prompt: pip sitting with a balloon by the sea
  seed: 4

scenes:
  - id: present
    layout: facing
    prompt: pip standing with a balloon in the city
    seed: 1
    caption:
      en: |
        It was Bo’s birthday, and Pip had found the very best present:
        two round, bright, bobbing balloons.

        All he had to do was hold on.
      ar: |
        كان اليوم عيد ميلاد بو، وقد وجد بيب أجمل هدية:
        بالونين مستديرين لامعين يتمايلان.

        ولم يكن عليه إلا أن يمسكهما جيدًا.

  - id: wave
    prompt: pip waving in the city
    seed: 5
    caption:
      en: Then somebody said good morning. And Pip waved.
      ar: ثم ألقى أحدهم تحية الصباح، فلوّح بيب بيده.

  - id: gone
    layout: text
    caption:
      en: With the wrong paw.
      ar: باليد التي تمسك الخيط!

  - id: desert
    layout: spread
    prompt: in the desert
    seed: 2
    cast: []
    caption:
      en: Up went the balloons, over the roofs and far out across the sand.
      ar: طار البالونان فوق السطوح، وابتعدا فوق الرمال.

  - id: run
    prompt: pip running in the desert
    seed: 5
    caption:
      en: “Come back!” called Pip. He ran until his feet were hot.
      ar: "نادى بيب: «ارجعا!» وركض حتى سخنت قدماه."

  - id: forest
    prompt: pip jumping in the forest
    seed: 4
    caption:
      en: In the forest they caught on a branch. Pip jumped. Nearly!
      ar: وفي الغابة علق البالونان بغصن. قفز بيب، وكاد يمسكهما!

  - id: snow
    prompt: pip running in the snow
    seed: 4
    caption:
      en: He ran until his feet were cold.
      ar: وركض حتى بردت قدماه.

  - id: rest
    prompt: pip sitting in the snow
    seed: 4
    caption:
      en: He ran until he could not run at all.
      ar: وركض حتى لم يعد يقوى على الركض.

  - id: sea
    layout: spread
    prompt: by the sea
    seed: 3
    cast: []
    caption:
      en: At the edge of the sea, the balloons were two dots. Then they were not even that.
      ar: عند حافة البحر صار البالونان نقطتين صغيرتين، ثم اختفيا.

  - id: empty-handed
    layout: facing
    prompt: pip sitting by the sea
    seed: 4
    caption:
      en: |
        Pip sat down on the sand.

        He had no present. He had nothing but a long, long story about losing one.
      ar: |
        جلس بيب على الرمل.

        لم تبقَ معه هدية. لم يبقَ معه إلا حكاية طويلة عن هدية ضاعت.

  - id: found
    prompt: bo standing with a balloon by the sea
    seed: 1
    caption:
      en: “Look what the wind brought me!” said Bo.
      ar: "قال بو: «انظر ماذا أحضرت لي الريح!»"

  - id: laugh
    prompt: pip jumping by the sea
    seed: 4
    caption:
      en: Pip laughed until he bounced.
      ar: ضحك بيب حتى قفز من الفرح.

  - id: cake
    layout: below
    prompt: bo sitting with a cake in the forest
    seed: 3
    caption:
      en: Bo shared his cake. Pip shared his story.
      ar: قدّم بو كعكته، وحكى بيب حكايته.

  - id: again
    layout: below
    prompt: bo waving at night
    seed: 3
    caption:
      en: “That is my best present!” said Bo. “Tell it again.”
      ar: "قال بو: «هذه أجمل هداياي! احكِها مرة أخرى.»"

  - id: asleep
    layout: facing
    prompt: pip sleeping at night
    seed: 2
    caption:
      en: But Pip was already asleep.
      ar: لكن بيب كان قد نام.

  - layout: blank

settings:
  model: builtin-stage
  method: portraits
  # At full strength, the ground of a portrait shows through in some scenes.
  set: {anchor.strength: 0.3}
