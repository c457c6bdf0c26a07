// libp2p is written for Node 22. These are the two features that it uses and Node 20 lacks.
import 'core-js/modules/es.promise.with-resolvers.js'
import 'core-js/modules/es.set.difference.v2.js'
