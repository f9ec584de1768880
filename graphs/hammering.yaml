about: Map the defects in concrete from the sound of hammer hits and a few answers from an inspector.

params:
  source: {default: null, help: "A table or folder of hit files, or one recording; without one, the simulated slab"}
  positions: {default: null, help: "A table of x, y and perhaps section, paired with the hits in order or by time"}
  channel: {default: 0, help: "The channel of the source to listen to: its name, or its number from 0"}
  answers: {default: null, help: "A truth file (hit, defect) for the stand-in; without one, a person answers"}
  mistakes: {default: 0.0, help: The probability that the stand-in answers wrongly}
  questions: {default: 20, help: "The most questions to ask, of both kinds together"}
  method: {default: auto, choices: [auto, paper], help: "How the hits are analysed: auto, or as in the paper"}
  pace: {default: null, help: "For auto with a live source: a question for each so many hits, not after the last"}
  clusters: {default: 2, help: "For paper: one for each sort of defect and batch of concrete"}
  active: {default: true, help: "For paper: ask about pairs that are far apart; if false, about random pairs"}
  use_position: {default: true, help: "Use where each hit is, as well as how it sounds"}
  slab: {default: case2, help: "The simulated slab: case1, case2 or case3"}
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

  timbre:
    use: acoustic.MeasureTimbres
    when: method == "auto"
    with: {batch: "${pace}"}
  learner:
    use: acoustic.LearnDefects
    when: method == "auto"
    with: {questions: "${questions}", use_position: "${use_position}", pace: "${pace}", seed: "${seed}"}

  spectra: {use: acoustic.NormalisedSpectra, when: method == "paper"}
  mfcc: {use: acoustic.mfcc, when: method == "paper"}
  query:
    use: acoustic.PairQuery
    when: method == "paper"
    with:
      questions: "${questions}"
      clusters: "${clusters}"
      active: "${active}"
      use_position: "${use_position}"
      seed: "${seed}"
  chunklets: {use: acoustic.must_links, when: method == "paper"}
  rca: {use: acoustic.rca, when: method == "paper"}
  clustering:
    use: acoustic.fuzzy_c_means
    when: method == "paper"
    with: {clusters: "${clusters}", use_position: "${use_position}", seed: "${seed}"}
  naming:
    use: acoustic.NameClusters
    when: method == "paper"
    with: {questions: "${questions}"}

  stand_in:
    use: acoustic.StandIn
    when: answers or not source
    with: {answers: "${answers}", mistakes: "${mistakes}", seed: "${seed}"}
  sounds: {use: acoustic.AttachSounds, when: source and not answers}
  naming_sounds: {use: acoustic.AttachSounds, when: source and not answers and method == "paper"}
  person: {use: acoustic.Person, when: source and not answers}

  results:
    use: report.HammeringResults
    with: {method: "${method}"}

wires:
  # The hits, from files or from the simulated slab.
  - files.out -> timbre.hit
  - files.out -> spectra.hit
  - files.out -> sounds.hit
  - files.out -> naming_sounds.hit
  - files.out -> results.hit
  - slab.hit -> timbre.hit
  - slab.hit -> spectra.hit
  - slab.hit -> results.hit
  - slab.truth -> stand_in.truth

  # The default method.
  - timbre.timbres -> learner.timbres
  - {wire: learner.assessment -> results.assessment, keep: latest}
  - learner.spectra -> results.spectra
  - learner.question -> stand_in.question
  - learner.question -> sounds.question
  - sounds.out -> person.question
  - {wire: stand_in.answer -> learner.answer, feedback: true}
  - {wire: person.answer -> learner.answer, feedback: true}

  # The paper's method.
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
  - query.question -> stand_in.question
  - query.question -> sounds.question
  - naming.question -> stand_in.naming
  - naming.question -> naming_sounds.question
  - naming_sounds.out -> person.naming
  - {wire: stand_in.answer -> query.answer, feedback: true}
  - {wire: stand_in.named -> naming.answer, feedback: true}
  - {wire: person.answer -> query.answer, feedback: true}
  - {wire: person.named -> naming.answer, feedback: true}
