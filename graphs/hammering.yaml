about: Map the defects in concrete from the sound of hammer hits and a few answers from an inspector.

params:
  source: {default: null, help: "A table of hit files (file, and perhaps x, y, time); without one, the simulated slab"}
  positions: {default: null, help: "A table of x and y with a row for each hit, if the source has none"}
  channel: {default: 0, help: "The channel of the source to listen to: its name, or its number from 0"}
  answers: {default: null, help: "A truth file (hit, defect) for the stand-in; without one, a person answers"}
  mistakes: {default: 0.0, help: The probability that the stand-in answers wrongly}
  questions: {default: 20, help: "The most questions to ask, of both kinds together"}
  method: {default: paper, help: How the hits are analysed}
  clusters: {default: 2, help: "Kinds of sound to tell apart: one for each sort of defect and batch of concrete"}
  active: {default: true, help: "Ask about pairs that are far apart; if false, about random pairs"}
  use_position: {default: true, help: "Use where each hit is, as well as how it sounds"}
  slab: {default: case2, help: "The simulated slab: case1, case2 or case3 (which needs clusters=4)"}
  seed: {default: 0, help: Seed of every random choice}

blocks:
  files:
    use: acoustic.read_hits
    when: source
    with: {source: "${source}", positions: "${positions}", channel: "${channel}"}
  slab:
    use: acoustic.VirtualSlab
    when: not source
    with: {preset: "${slab}", seed: "${seed}"}
  spectra: {use: acoustic.NormalisedSpectra}
  mfcc: {use: acoustic.mfcc}
  query:
    use: acoustic.PairQuery
    with:
      questions: "${questions}"
      clusters: "${clusters}"
      active: "${active}"
      use_position: "${use_position}"
      seed: "${seed}"
  chunklets: {use: acoustic.must_links}
  rca: {use: acoustic.rca}
  clustering:
    use: acoustic.fuzzy_c_means
    with: {clusters: "${clusters}", use_position: "${use_position}", seed: "${seed}"}
  naming:
    use: acoustic.NameClusters
    with: {questions: "${questions}"}
  stand_in:
    use: acoustic.StandIn
    when: answers or not source
    with: {answers: "${answers}", mistakes: "${mistakes}", seed: "${seed}"}
  person:
    use: acoustic.Person
    when: source and not answers
  results:
    use: report.HammeringResults
    with: {method: "${method}"}

wires:
  # The hits, from files or from the simulated slab.
  - files.out -> spectra.hit
  - files.out -> person.hit
  - files.out -> results.hit
  - slab.hit -> spectra.hit
  - slab.hit -> results.hit
  - slab.truth -> stand_in.truth

  # The analysis.
  - spectra.spectra -> mfcc.spectra
  - mfcc.out -> query.features
  - mfcc.out -> rca.features
  - query.answers -> chunklets.answers
  - query.answers -> naming.earlier
  - chunklets.out -> rca.chunks
  - rca.out -> clustering.features
  - clustering.out -> naming.membership
  - naming.assessment -> results.assessment
  - spectra.spectra -> results.spectra
  - spectra.survey -> query.survey
  - spectra.survey -> chunklets.survey
  - spectra.survey -> clustering.survey
  - spectra.survey -> naming.survey

  # Questions and answers, with the stand-in or with a person.
  - query.question -> stand_in.comparison
  - naming.question -> stand_in.naming
  - {wire: stand_in.compared -> query.answer, feedback: true}
  - {wire: stand_in.named -> naming.answer, feedback: true}
  - query.question -> person.comparison
  - naming.question -> person.naming
  - {wire: person.compared -> query.answer, feedback: true}
  - {wire: person.named -> naming.answer, feedback: true}
